"""Run one TD job."""

from pathlib import Path
from typing import Any

from neural_td.engines import choose_engine
from neural_td.stage import run_stage
from neural_td.store import entry_of
from neural_td.study.job import run_job, save_results
from neural_td.study.settings import Setting


def main(label: str, settings: list[dict[str, Any]], trajectories: str, device: str, out: str) -> dict[str, str]:
    engine, device = choose_engine("auto", device, gpu_pays=False)
    results = run_job(label, [Setting(**each) for each in settings], entry_of(Path(trajectories)), engine, device)
    save_results(Path(out), results)
    return {"engine": engine, "device": device}


run_stage(main)
