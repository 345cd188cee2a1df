from functools import cache

from neural_td.pipeline import integrity, store


def really_running():
    """Only a command that runs jobs has an executor: `--summary`, `--dag` and the like have none."""
    return workflow.executor_plugin is not None and not (workflow.dryrun or workflow.touch)


def on_this_machine():
    return workflow.is_main_process and (workflow.local_exec or workflow.dryrun)


@cache
def check(file, stored_by):
    path, dag = Path(file), workflow.dag
    if stored_by and really_running():
        mark = store.force_mark(path)
        # Under `use rule`, a rule's name has a prefix.
        if file in dag.forcefiles or any(each.name.endswith(stored_by) for each in dag.forcerules):
            write_text(mark, "")
        else:
            mark.unlink(missing_ok=True)
    if integrity.is_damaged(Path(OUT), path):
        dag.forcefiles.add(file)
        if not really_running():
            outcome = "a real run keeps a copy and makes it again"
        elif path.is_symlink():
            outcome = "it is made again"
        else:
            outcome = f"it is made again. A copy is in {integrity.keep_copy(path).name}"
        print(f"{path} is not what its job wrote, so {outcome}.", file=sys.stderr)


def checked(*outputs, stored_by=None):
    """An input function that gives no file. It makes a job rerun if one of its outputs has been changed.

    Snakemake calls it for each job that a command needs, before it decides which of them run. `stored_by` is the
    name of a rule that takes over earlier work, whose jobs are told here if the user forced them.
    """

    def no_files(wildcards):
        if workflow.is_main_process and workflow.dag is not None:
            for output in outputs:
                check(output.format(**wildcards), stored_by)
        return []

    return no_files
