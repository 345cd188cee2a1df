"""Follow a run through Snakemake's events, and tell the display what is worth showing."""

import logging
import textwrap
from pathlib import Path
from typing import Any

from snakemake_interface_logger_plugins.common import LogEvent

from neural_td.console.causes import cause_in_log, cause_of_exception, cause_of_silence, line_in_log
from neural_td.console.display import Display
from neural_td.console.jobs import SCHEDULE_EVENT, Job, Schedule, count
from neural_td.console.wording import counted, shown
from neural_td.engines.devices import USING_THE_CPU

# With --keep-going hundreds of jobs can fail, each in its own words.
_MOST_FAILURES_SHOWN = 5


class Watcher:
    def __init__(self, display: Display, keep_going: bool = False) -> None:
        self.display, self.keep_going = display, keep_going
        self.interrupted = False
        self._here = Path.cwd()  # --directory moves Snakemake elsewhere
        self._schedule = Schedule("", {}, slots=1)
        self._snakemake_log: Path | None = None
        self._exceptions: list[BaseException] = []
        self._errors: list[str] = []
        self._warnings: set[str] = set()
        self._failures: set[tuple[str, bool]] = set()
        self._gpu_logs: dict[int, Path] = {}  # of the jobs that asked for a GPU

    def see(self, record: Any) -> None:
        """`record` is a `logging.LogRecord` with the fields of its event, and those that `plugin` adds."""
        self._snakemake_log = record.logfile or self._snakemake_log
        event, jobs = getattr(record, "event", None), self._schedule.jobs
        if event == SCHEDULE_EVENT:
            self._schedule = record.schedule
            self.display.begin(self._schedule)
        elif event == LogEvent.JOB_INFO:
            jobs[record.jobid].started, jobs[record.jobid].state = record.moment, "running"
            if record.resources.get("gpu"):
                self._gpu_logs[record.jobid] = Path(record.log[0])
        elif event == LogEvent.JOB_FINISHED:
            if record.job_id in self._gpu_logs:
                self._tell_if_gpu_was_left(self._gpu_logs[record.job_id])
            self._finished(jobs[record.job_id], record.moment)
        elif event == LogEvent.JOB_ERROR:
            if not record.indent:  # or its group's event has told of it
                self._failed([vars(record)], [], record.rule_msg)
        elif event == LogEvent.GROUP_ERROR:
            self._failed(record.job_error_info, record.aux_logs, "The cluster ended its submission. See the log.")
        elif event == LogEvent.ERROR and record.raised:
            self._exceptions.append(record.raised)
        elif record.levelno >= logging.ERROR:
            self._errors.append(record.getMessage())
        elif record.levelno == logging.WARNING and record.getMessage() not in self._warnings:
            self._warnings.add(record.getMessage())
            self.display.say(record.getMessage(), "yellow")

    def interrupt(self) -> None:
        self.interrupted = self.display.winding_down = True

    def conclude(self, success: bool) -> None:
        """Call this once the last event has been seen."""
        self.display.end()
        jobs = list(self._schedule.jobs.values())
        if success:
            if not jobs:
                self.display.say("Nothing to do: everything is up to date.")
            return
        if self.interrupted:
            self.display.say("Interrupted. Finished jobs are kept: run the same command to go on.", "bold")
        elif failed := count(jobs, "failed"):
            self.display.say(f"Stopped, as {counted(failed, 'job')} failed. Finished jobs are kept.", "bold")
        else:
            causes = [*map(cause_of_exception, self._exceptions), *self._errors, "Snakemake stopped."]
            self.display.say(causes[0], "red")
        if self._snakemake_log:
            self.display.say(f"Snakemake's log: {shown(self._snakemake_log, self._here)}")

    def _tell_if_gpu_was_left(self, log: Path) -> None:
        """Once, since a full GPU fails every job."""
        if USING_THE_CPU not in self._warnings and (line := line_in_log(log, USING_THE_CPU)):
            self._warnings.add(USING_THE_CPU)
            self.display.say(line, "yellow")

    def _finished(self, job: Job, moment: float) -> None:
        job.ended, job.state = moment, "done"
        if job.stage and all(each.state == "done" for each in self._schedule.by_stage()[job.stage]):
            self.display.stage_done(self._schedule, job.stage)

    def _failed(self, members: list[dict[str, Any]], cluster_logs: list[str], message: str | None) -> None:
        """`members` are one job, or the jobs of a submission, which Snakemake fails and retries together."""
        jobs = [self._schedule.jobs[member["jobid"]] for member in members]
        again = jobs[0].retries > 0
        for job in jobs:
            job.state, job.retries = "waiting", job.retries - 1
        if self.interrupted:
            return

        for member in members:
            if member["log"] and (cause := cause_in_log(Path(member["log"][0]))):
                break
        else:
            member, cause = members[0], cause_of_silence(message)
        culprit = self._schedule.jobs[member["jobid"]]
        if not again:
            culprit.state = "failed"
            self.display.winding_down = not self.keep_going

        shown_so_far = sum(retried == again for _, retried in self._failures)
        if (cause, again) in self._failures or shown_so_far >= _MOST_FAILURES_SHOWN:
            return
        self._failures.add((cause, again))
        name = f"{culprit.stage}, {culprit.label}" if culprit.stage not in (None, culprit.label) else culprit.label
        self.display.say(f"Failed, and will be tried again: {name}" if again else f"Failed: {name}", "bold red")
        self.display.say(textwrap.indent(cause, "  "))
        for log in [*member["log"], *cluster_logs]:
            self.display.say(f"  Log: {shown(Path(log).absolute(), self._here)}")
