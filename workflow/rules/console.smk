import atexit
import os

from snakemake.settings.enums import Quietness

from neural_td.console import ending
from neural_td.console import jobs as console_jobs
from neural_td.study.cells import slug


def job_label(job):
    if job.rule.name == "theory_seed":
        return f"seed {job.wildcards.seed}"
    label = "/".join(job.wildcards)
    for name in STUDY.tasks:
        label = label.replace(slug(name), name)
    return label or job.rule.name.removesuffix("_figures").replace("_", " ")


def start_console(logs):
    """Under `neural-td run`: tell the console which jobs will run, and keep their own lines off the screen."""
    if console_jobs.PLUGIN not in workflow.output_settings.log_handler_settings:
        return
    # A job's lines are in its log already. What the shell says, as of a killed job, joins Snakemake's log.
    shell_log = logs[0] if logs else os.devnull
    shell.prefix("set -euo pipefail; exec >/dev/null 2>>{shell_log:q}; ")
    jobs = {
        job.jobid: console_jobs.Job(job.rule.name, job_label(job), estimated_seconds(job), job.restart_times)
        for job in workflow.dag.needrun_jobs()
    }
    slots = workflow.cores if workflow.local_exec else workflow.nodes
    schedule = console_jobs.Schedule(STUDY.study, jobs, slots or 1, on_cluster=not workflow.local_exec)
    logger.info("The console shows this run.", extra={"event": console_jobs.SCHEDULE_EVENT, "schedule": schedule})


def report_is_current():
    """Whether this command needed the report, and has done all that it set out to do."""
    if not really_running() or workflow.scheduler is None or workflow.remote_execution_settings.immediate_submit:
        return False
    needed = any(REPORT["report.html"] in job.output for job in workflow.dag.jobs)
    return needed and not list(workflow.dag.needrun_jobs())


def end_with_answer(report_file):
    if Quietness.ALL not in (workflow.output_settings.quiet or ()) and report_is_current() and report_file.exists():
        ending.announce(report_file)


# `onsuccess` would not do: Snakemake prints more after it, and skips it when there is nothing to do.
if workflow.is_main_process and not workflow.modifier.parent_modifier:
    atexit.register(end_with_answer, Path(REPORT["report.html"]).absolute())
