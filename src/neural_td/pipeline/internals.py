"""All that the workflow reads or changes inside Snakemake, which has no public way to do these things.

The rules use no attribute of `workflow` themselves. After an upgrade of Snakemake, this is the one file to repair, and
`tests/pipeline/test_internals.py` says which part. `slurm.py` does the same for the Slurm plugin.
"""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from snakemake.io import IOFile


@dataclass(frozen=True)
class Internals:
    """Questions about the running command, answered from the `workflow` object of a Snakefile."""

    _workflow: Any

    def is_module(self) -> bool:
        """Whether another workflow imports this one. Ask while the Snakefile is being read."""
        return bool(self._workflow.modifier.parent_modifier)

    def config_files(self) -> list[Path]:
        """The files given with `--configfile`."""
        return list(map(Path, self._workflow.config_settings.configfiles))

    def config_arguments(self) -> list[str]:
        """The `key=value` texts given with `--config`."""
        return list(self._workflow.config_settings.config_args or [])

    def is_main_process(self) -> bool:
        """Whether this is the user's command, and not the copy of Snakemake that runs a job on a cluster."""
        return self._workflow.is_main_process

    def is_silent(self) -> bool:
        """Whether the command has `--quiet all`."""
        return any(each.name == "ALL" for each in self._workflow.output_settings.quiet or ())

    def runs_jobs(self) -> bool:
        """Whether the command really runs jobs, unlike `--dry-run`, `--touch`, `--summary` and the like."""
        executor = self._executor()
        return executor is not None and not (executor.dryrun_exec or executor.touch_exec)

    def is_running_jobs(self) -> bool:
        """Whether this is the user's command, and it has planned its jobs and begun to run them."""
        return self.is_main_process() and self.runs_jobs() and self._workflow.scheduler is not None

    def uses_cluster(self) -> bool:
        """Whether the command sends its jobs to other machines."""
        executor = self._executor()
        return executor is not None and not (executor.local_exec or executor.dryrun_exec)

    def is_planning(self) -> bool:
        """Whether the user's command has begun its graph of jobs, which `--lint` and `--list-rules` never do."""
        return self.is_main_process() and self._workflow.dag is not None

    def is_forced(self, file: str, rule: str) -> bool:
        """Whether the user forced this file, or the rule that makes it, whose name has a prefix under `use rule`."""
        dag = self._workflow.dag
        return file in dag.forcefiles or any(each.name.endswith(rule) for each in dag.forcerules)

    def force(self, file: str) -> None:
        """Make the job that writes this file run again. Call it from one of that job's input functions."""
        self._workflow.dag.forcefiles.add(file)

    def has_metadata(self, file: str) -> bool:
        """Whether `.snakemake/` says with what params a file was made. If not, Snakemake goes by its time alone."""
        return self._workflow.persistence.metadata(IOFile(file)) is not None

    def pending_jobs(self) -> list[Any]:
        """The jobs that have yet to finish, each with `jobid`, `rule.name`, `wildcards` and `restart_times`."""
        return list(self._workflow.dag.needrun_jobs())

    def pending_wildcards(self, output: str) -> list[Any]:
        """The wildcards of the pending jobs that write this pattern of file, whatever `use rule` has named them."""
        jobs = self.pending_jobs()
        return [x.wildcards for x in jobs if output.format_map(defaultdict(str, x.wildcards.items())) in x.output]

    def pending_submissions(self, folder: str) -> list[Any]:
        """The pending jobs that write into this folder and go to the cluster, or the groups that they are in."""
        jobs = [job for job in self.pending_jobs() if any(file.startswith(f"{folder}/") for file in job.output)]
        submissions = dict.fromkeys(self._workflow.dag.get_job_group(job) or job for job in jobs)
        return [each for each in submissions if not each.is_local]

    def slurm_executor(self) -> Any:
        """The Slurm plugin's executor, or None if the command has another. Ask from `onstart`."""
        executor = self._workflow.scheduler._executor
        return executor if type(executor).__module__ == "snakemake_executor_plugin_slurm" else None

    def keep_hooks(self, key: str, onstart: Callable[[], object], onsuccess: Callable[[], object]) -> None:
        """Run a module's hooks, which Snakemake ignores, before those of the workflow that imports it.

        Each `use rule` reads the module again, so only the first call with a `key` counts. The hooks are joined when
        the run begins, since the importing workflow may declare its own further down.
        """
        workflow, execute = self._workflow, self._workflow.execute
        if key in (keys := vars(workflow).setdefault("_modules_with_hooks", set())):
            return
        keys.add(key)

        def execute_with_hooks(*arguments: Any, **keywords: Any) -> Any:
            start, success = workflow._onstart, workflow._onsuccess
            workflow._onstart = lambda log: (onstart(), start(log))
            workflow._onsuccess = lambda log: (onsuccess(), success(log))
            return execute(*arguments, **keywords)

        workflow.execute = execute_with_hooks

    def has_delivered(self, file: str) -> bool:
        """Whether the command needed this file, and has finished every job that it set out to run."""
        if not self.runs_jobs() or self._workflow.scheduler is None:  # it stopped early, as in a locked folder
            return False
        if self._workflow.remote_execution_settings.immediate_submit:  # jobs count as finished once they are queued
            return False
        return any(file in job.output for job in self._workflow.dag.jobs) and not self.pending_jobs()

    def cap(self, resource: str, most: int) -> None:
        """Limit how much of a resource the running jobs hold, unless `--resources` does. Call it from `onstart`."""
        self._workflow.scheduler.global_resources.setdefault(resource, most)  # the total
        self._workflow.scheduler.resources.setdefault(resource, most)  # what is free

    def lift_rate_limit(self) -> None:
        """Turn off the limit on jobs per second, which protects a cluster, in a local run. Call it from `onstart`.

        Under that limit, each job that ends while others wait leaves a timer that wakes the scheduler every second
        from then on. A few hundred of those take a whole core.
        """
        if not self.uses_cluster():
            self._workflow.scheduler.job_rate_limiter = None

    def _executor(self) -> Any:
        """The executor plug-in's `CommonSettings`, or None for a command that has none, such as `--dag`."""
        plugin = self._workflow.executor_plugin
        return None if plugin is None else plugin.common_settings
