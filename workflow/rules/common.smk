import json
import sys
from pathlib import Path

from neural_td.config import load_config
from neural_td.config.fields import untyped
from neural_td.config.reading import read_arguments
from neural_td.digests import code_digest, guarded
from neural_td.engines.gpu_slots import jax_on_cpu
from neural_td.errors import StudyError
from neural_td.experiments import catalog, parts
from neural_td.files import HOME, PACKAGE, PARTIAL, write_text
from neural_td.pipeline import integrity, own_code, start

start.collect_seldom()
own_code.times_at_start()

try:
    if SNAKEMAKE.is_module():  # the config files around belong to the workflow that imports this one
        STUDY = load_config(None, [], untyped(config))
    else:
        changes = read_arguments(SNAKEMAKE.config_arguments())
        STUDY = load_config(Path("config/config.yaml"), SNAKEMAKE.config_files(), changes)
    with jax_on_cpu():
        PLAN = catalog.plan_with_paths(STUDY)
    STUDY = PLAN.study
    PLAN.method_files(STUDY.all_arms)
except StudyError as error:
    sys.exit(f"The config is refused.\n{error}")

OUT = f"results/{STUDY.study}"
STORE = "results/_store"
POLICY = f"{OUT}/policies/{{task}}.json"
TRAJECTORIES = f"{OUT}/trajectories/{{task}}/{{behaviour}}.json"
TD = f"{OUT}/td/{{job}}.npz"
CONFIG = f"{OUT}/config.json"
STAR = f"{OUT}/{catalog.STAR}"
THEORY = f"{OUT}/theory/seed{{seed}}.json"
REPORT = {name: f"{OUT}/{name}" for name in catalog.REPORT_FILES}
FINAL_OUTPUTS = [*(f"{OUT}/{name}" for name in catalog.artifacts(PLAN)), *REPORT.values()]
EXPERIMENTS = catalog.names_of(STUDY, *STUDY.chapters)
ON_CHAINS = list(parts.files(catalog.names_of(STUDY, "theory"), "runs.py"))
TASK_CHAPTERS = [chapter for chapter in STUDY.chapters if chapter != "theory"]

# `tee` shows a long job's progress and keeps it in the log.
RUN = "{params.command:q} {params.settings:q} 2>&1 | tee {log:q}"


def stage(script, settings, paths, *also_reads, job_reads=lambda wildcards: []):
    """The params of a rule that runs `scripts/<script>.py` with the entries of `settings` and `paths`.

    `script` is a name, or a function of the wildcards that gives one. The job reruns when its settings change, or the
    code of the script, of the files in `also_reads` and of those that `job_reads` gives for the wildcards, or anything
    that they import. Snakemake ignores changes in a param that takes `input` and `output`, so moving the project reruns
    nothing.
    """

    def file(wildcards):
        return HOME / "scripts" / f"{script(wildcards) if callable(script) else script}.py"

    def sources(wildcards):
        return file(wildcards), *also_reads, *job_reads(wildcards)

    def command(wildcards, input, output):
        # Snakemake calls this just before it removes the job's old outputs, which the user may have edited meanwhile.
        if SNAKEMAKE.is_running_jobs():
            integrity.keep_users_work(Path(OUT), map(Path, output))
        recording = {"record": [OUT, list(output)], "planned_code": own_code.planned(sources(wildcards))}
        return [*start.COMMAND, str(file(wildcards)), json.dumps(paths(wildcards, input, output) | recording)]

    return {
        "command": command,
        "settings": lambda wildcards: json.dumps(settings(wildcards)),
        "code": lambda wildcards: code_digest(*sources(wildcards)),
    }


def parts_of(experiments, *files):
    """These files of some experiments. Scripts import them by name, which a digest cannot follow."""
    return [path for file in files for path in parts.files(experiments, file).values()]


def tables_stage(*chapters):
    settings = {"config": STUDY.model_dump(exclude={"figures", "device"}), "chapters": chapters}
    reads = parts_of(catalog.names_of(STUDY, *chapters), "__init__.py", "tables.py")
    paths = lambda wildcards, input, output: {"folder": OUT, "check_jobs": True}
    return stage("tables", lambda wildcards: settings, paths, *reads)


def figures_stage(chapter):
    reads = parts_of(catalog.names_of(STUDY, chapter), "figures.py")
    return stage("figures", lambda wildcards: {"chapter": chapter}, whole_folder, *reads)


def whole_folder(wildcards, input, output):
    return {"folder": OUT}


def tables(names):
    return [f"{OUT}/tables/{name}" for name in names]


def figure_files(*chapters):
    return [f"{OUT}/{name}" for name in catalog.figure_files(STUDY, *chapters)]


def captioned(chapter, file):
    """Mark a figure's PNG for `snakemake --report`, which takes captions from files alone.

    The captions come with seaborn, which no other command should wait for.
    """
    path, reporting = Path(file), any(argument.startswith("--report") for argument in sys.argv)
    if path.suffix != ".png" or not reporting:
        return file
    drawing = parts.drawings(catalog.names_of(STUDY, chapter))[path.stem]
    caption = Path(".snakemake", "captions", f"{path.stem}.rst").resolve()
    write_text(caption, f"**{drawing.title}.** {drawing.reading}\n")
    return report(file, caption=str(caption), category=chapter, labels={"figure": drawing.title})


def branch_outputs(chapter):
    if chapter not in STUDY.chapters:
        sys.exit(f"{chapter}: the config switches this branch off.")
    return tables(catalog.tables_of(STUDY, chapter)) + figure_files(chapter)


def theory_settings(wildcards):
    sizes = STUDY.theory.model_dump(exclude={"enabled", "seeds"}) | {"engine": STUDY.engine}
    return {"sizes": sizes, "designs": catalog.designs(ON_CHAINS), "seed": int(wildcards.seed)}


def stored(wildcards, input, output):
    return {"store": STORE, "link": output.link}


def trajectories_of(name):
    return f"{OUT}/trajectories/{name}.json"


def task_of(wildcards):
    return PLAN.policies[wildcards.task][0]


def task_inputs(wildcards):
    return guarded([file for files in PLAN.tasks[task_of(wildcards)].input_files.values() for file in files])


def td_inputs(wildcards):
    return guarded(PLAN.method_files(PLAN.jobs[wildcards.job].arms))


def task_paths(wildcards, input, output):
    return dict(input.items()) | stored(wildcards, input, output) | {"inputs": task_inputs(wildcards)}


def td_trajectories(wildcards):
    job = PLAN.jobs[wildcards.job]
    return [trajectories_of(job.source.trajectories(number)) for number in job.policies]


def td_paths(wildcards, input, output):
    """The arguments of a TD job whose change reruns nothing. The device is one, so a new machine redoes no job."""
    trajectories = dict(zip(PLAN.jobs[wildcards.job].policies, input.trajectories))
    code = {"code": code_digest(HOME / "scripts/td.py", *td_reads(wildcards)), "inputs": td_inputs(wildcards)}
    place = {"device": device_of(wildcards.job), "gpu_is_optional": STUDY.device == "auto"}
    return {"trajectories": trajectories, "out": output.results} | code | place


def td_reads(wildcards):
    """The code that a TD job imports by name: its search, and its methods, network and metrics."""
    job = PLAN.jobs[wildcards.job]
    return parts_of([job.search.experiment] if job.search else [], "search.py") + PLAN.method_files(job.arms)
