"""Progress on stderr: live bars on a terminal, and elsewhere a line for each stage."""

import sys
import time

from rich.console import Console, Group
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.table import Column, Table
from rich.text import Text

from neural_td.analysis.wording import counted
from neural_td.console.forecast import seconds_left
from neural_td.console.jobs import Schedule, ScheduledJob
from neural_td.console.wording import duration, roughly


class Display:
    """Draws a schedule, which its owner keeps up to date."""

    def __init__(self, schedule: Schedule, color: bool = True) -> None:
        self._schedule, self._start, self._ended = schedule, time.monotonic(), False
        self.winding_down = False  # no more jobs will start, so there is no time left to tell
        self._console = Console(stderr=True, markup=False, emoji=False, highlight=False, no_color=not color or None)
        self._live = Live(console=self._console, get_renderable=self._bars, refresh_per_second=2, redirect_stdout=False)

    def say(self, text: str, style: str = "") -> None:
        """Print a message, above the bars if there are any."""
        self._console.print(Text(text, style), soft_wrap=True)  # a path stays whole, to be copied

    def begin(self, study: str) -> None:
        """Print the heading, and on a terminal start the bars."""
        jobs = counted(sum(map(len, self._schedule.by_stage().values())), "job")
        place = "the cluster" if self._schedule.on_cluster else counted(self._schedule.slots, "core")
        if sys.stderr.isatty() and self._console.is_interactive:
            self.say(f"Study {study}: {jobs} on {place}", "bold")
            self._live.start(refresh=True)
        else:
            self.say(f"Study {study}: {jobs} on {place}, {self._time_left()}")

    def job_done(self, job: ScheduledJob) -> None:
        """Print a line if this job was the last of its stage, unless bars show that."""
        stages = self._schedule.by_stage()
        unfinished = {stage for stage, jobs in stages.items() if any(each.state != "done" for each in jobs)}
        if job.stage and job.stage not in unfinished and not self._live.is_started:
            line = f"{job.stage}: {counted(len(stages[job.stage]), 'job')} done after {self._elapsed()}"
            self.say(f"{line}, {self._time_left()}" if unfinished and not self.winding_down else line)

    def end(self) -> None:
        """Draw the bars for the last time, and give the cursor back."""
        self._ended = True
        self._live.stop()

    def _elapsed(self) -> str:
        return duration(time.monotonic() - self._start)

    def _time_left(self) -> str:
        left = f"about {roughly(seconds_left(self._schedule, time.monotonic()))} left"
        return f"{left}, and any wait in the queue" if self._schedule.on_cluster else left

    def _note(self, jobs: list[ScheduledJob]) -> Text:
        """The words beside a stage's bar: how many jobs failed, "done", or which are running."""
        if failed := sum(job.state == "failed" for job in jobs):
            return Text(f"{failed} failed", "red")
        if all(job.state == "done" for job in jobs):
            return Text("done", "green")
        return Text("" if self._ended else ", ".join(job.label for job in jobs if job.state == "running"), "dim")

    def _bars(self) -> Group:
        """One frame of the terminal's display: a bar for each stage, and the times."""
        counts, notes = Column(justify="right", no_wrap=True), Column(ratio=1, no_wrap=True)
        table = Table.grid(Column(no_wrap=True), Column(), counts, notes, padding=(0, 2), expand=True)
        for stage, jobs in self._schedule.by_stage().items():
            # A bar measures work, since one job may take a hundred times as long as the next.
            work, done = [job.seconds for job in jobs], [job.seconds for job in jobs if job.state == "done"]
            bar = ProgressBar(sum(work), sum(done), width=min(30, self._console.width // 4), complete_style="blue")
            table.add_row(stage, bar, f"{len(done)}/{len(work)}", self._note(jobs))
        outlook = "waiting for the running jobs to end" if self.winding_down else self._time_left()
        footer = f"Ran for {self._elapsed()}" if self._ended else f"{self._elapsed()} so far, {outlook}"
        return Group(table, Text(footer))
