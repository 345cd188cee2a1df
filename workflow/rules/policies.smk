rule policies:
    """Every task's policy."""
    input:
        expand(POLICY, task=PLAN.tasks),


rule policy:
    """Train a task's policy, or link to it if the store has it."""
    output:
        link=POLICY,
    log:
        f"{OUT}/logs/policy/{{task}}.log",
    benchmark:
        f"{OUT}/benchmarks/policy/{{task}}.tsv"
    priority: 2
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=1500,
        runtime=60,
    params:
        **stage("policy", policy_settings, lambda wildcards, input, output: {"store": STORE, "link": output.link}),
    shell:
        RUN
