include: "workflow/Snakefile"


# Snakemake ignores a default target that is declared in an included file.
rule all:
    default_target: True
    input:
        FINAL_OUTPUTS,
