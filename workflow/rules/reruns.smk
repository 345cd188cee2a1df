from functools import cache

from neural_td.pipeline import store


def on_this_machine():
    """Whether this is the user's command and its jobs run here, so that this machine's GPUs are theirs."""
    return SNAKEMAKE.is_main_process() and not SNAKEMAKE.uses_cluster()


@cache
def check_output(file, stored_by):
    """Leave a mark for the file's job if the user forced it, and force that job if the file may be stale."""
    path = Path(file)
    if stored_by and SNAKEMAKE.runs_jobs():
        mark = store.force_mark(path)
        if SNAKEMAKE.is_forced(file, stored_by):
            write_text(mark, "")
        else:
            mark.unlink(missing_ok=True)
    if path.exists() and not SNAKEMAKE.has_metadata(file):  # it was copied here, and its settings are unknown
        SNAKEMAKE.force(file)
    if integrity.stale_because(Path(OUT), path):
        SNAKEMAKE.force(file)
    if integrity.is_damaged(Path(OUT), path):
        SNAKEMAKE.force(file)
        if not SNAKEMAKE.runs_jobs():
            print(f"{path} is not what its job wrote, so a real run keeps a copy and makes it again.", file=sys.stderr)
        elif path.is_symlink():
            print(f"{path} is not what its job wrote, so it is made again.", file=sys.stderr)
        else:
            integrity.keep_users_work(Path(OUT), [path])


def checked(*outputs, stored_by=None):
    """Make a job rerun if one of its outputs is damaged or stale, by way of an input function that gives no file.

    Snakemake calls it for each job that a command needs, before it decides which of them run. `stored_by` is the
    name of a rule that takes over earlier work, whose jobs are told here if the user forced them.
    """

    def no_files(wildcards):
        if SNAKEMAKE.is_planning():
            for output in outputs:
                check_output(output.format(**wildcards), stored_by)
        return []

    return no_files
