"""Run one TD job."""

import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from neural_td.core.settings import Setting
from neural_td.engines.devices import USING_THE_CPU, choose_engine, gpu_name
from neural_td.engines.gpu_slots import keep_jax_on_cpu, shared_device
from neural_td.errors import StudyError
from neural_td.experiments import parts
from neural_td.files import read_json, settings_digest
from neural_td.methods import method_of
from neural_td.methods.rule import jax_gpu_fault
from neural_td.pipeline.artifacts import Design
from neural_td.pipeline.stage import run_stage
from neural_td.pipeline.store import entry_of
from neural_td.study import reuse
from neural_td.study.results import save_results
from neural_td.study.runner import Runner
from neural_td.watching import watching


def _settle_jax(settings: list[Setting], classes: Mapping[str, Any], gpu: str, gpu_is_optional: bool) -> None:
    """Find out whether JAX works on the job's GPU, before a user's module or a rule can start JAX there.

    JAX's trial is another process, which an exclusive GPU would refuse once this one is on it.
    """
    methods = [method_of(each, classes) for each in settings]
    if not any(method.may_use_jax for method in methods) or not (fault := jax_gpu_fault(gpu)):
        return
    keep_jax_on_cpu()
    if any(method.uses_jax for method in methods):
        if not gpu_is_optional:
            raise RuntimeError(fault)
        print(USING_THE_CPU, fault, file=sys.stderr)


def run_job(
    label: str,
    settings: list[dict[str, Any]],
    search: dict[str, Any] | None,
    trajectories: dict[str, str],
    engine: str,
    device: str,
    out: str,
    code: str = "",
    gpu_is_optional: bool = False,
    classes: Mapping[str, Any] = {},
) -> dict[str, Any]:
    """Run the settings, or the search that starts from them, less the runs that the same `code` made last time."""
    engine, device = choose_engine(engine, device)
    given = [Setting.of(**each) for each in settings]
    folders = {int(policy): entry_of(Path(link)) for policy, link in trajectories.items()}
    runs = sum(each.run_count for each in given) * (search["repeats"] if search else 1)
    data = {policy: read_json(Path(link))["files"] for policy, link in trajectories.items()}
    made_from = settings_digest([code, engine, device, data])
    with watching() as watch, shared_device(device) as place:
        if place != "cpu":
            _settle_jax(given, classes, place, gpu_is_optional)
        runner = Runner(label, folders, engine, place, runs, classes)
        watch.set_rehearsal(runner.repeat_a_run)
        runner.remember(reuse.kept(Path(out), made_from))
        if search:
            name = search["experiment"]
            parts.modules([name], "search")[name].search(runner, given, Design(**search["design"]))
        else:
            runner.run(given)
        runner.repeat_a_run()
        inputs = watch.inputs()
    save_results(Path(out), runner.results, runner.roles, made_from=made_from, inputs=inputs)
    reuse.keep(Path(out))
    return {"engine": engine, "device": device, "card": gpu_name(place), "runs_made": runner.made}


def main(device: str, gpu_is_optional: bool = False, **job: Any) -> dict[str, Any]:
    """Run the job, and if allowed fall back to the CPU: a GPU that passed its trial may be full or busy by now."""
    if device != "cpu":
        try:
            return run_job(device=device, gpu_is_optional=gpu_is_optional, **job)
        except (RuntimeError, MemoryError) as error:
            cause = str(error).strip().partition("\n")[0]
            if not gpu_is_optional:
                raise StudyError(f"the GPU failed, and `device: cuda` allows no CPU in its place: {cause}") from None
            print(USING_THE_CPU, f"The GPU failed in the job {job['label']}: {cause}", file=sys.stderr)
    return run_job(device="cpu", **job)


if __name__ == "__main__":
    run_stage(main)
