"""A rough forecast of a study's CPU time, from timings on one core. It may be off by half."""

from sida.methods import catalogue
from sida.pipeline import contents, sizing
from sida.pipeline.config import Study

START_SECONDS = 2.0
OTHER_JOBS = 12
SECONDS_PER_10K = {"reading": 2.0, "scoreboard": 3.0, "metrics": 4.0, "umap": 5.0, "tsne": 25.0}
COMPILING_SECONDS = {"umap": 7.0, "tsne": 0.0}
MAPPING_SECONDS, CONDITION_SECONDS = 2.0, 20.0
USUAL_STEPS = 6_000
LENGTHS = ("steps", "epochs")


def _fit_seconds(study: Study, cells: int, method: str, holdout: str, seed: int) -> float:
    entry, plan = catalogue.registry()[method], contents.plan(study, method, holdout, seed)
    length = next(
        (
            plan["settings"][k] / (entry.settings[k] or USUAL_STEPS)
            for k in LENGTHS
            if plan["settings"].get(k)
        ),
        1,
    )
    fixed, per_10k = entry.seconds
    cells = min(cells, plan["holdouts"].get("sample") or cells)
    return sizing.trainings(plan["holdouts"]) * length * (fixed + per_10k * cells / 1e4)


def cpu_seconds(study: Study, cells: int) -> float:
    scored = min(cells, study["max_cells"]) / 1e4
    jobs = [_fit_seconds(study, cells, *job) for job in contents.fits(study)]
    jobs += [SECONDS_PER_10K["reading"] * cells / 1e4, *[0.0] * OTHER_JOBS]
    for name in contents.embedded(study):
        seeds = len(contents.seeds(study, name))
        jobs += [SECONDS_PER_10K["metrics"] * scored] * (seeds * study["paper_metrics"])
        jobs += [SECONDS_PER_10K["scoreboard"] * scored * seeds] * (
            name in contents.on_scoreboard(study)
        )
    for kind in study["layouts"]:
        jobs += [COMPILING_SECONDS[kind] + SECONDS_PER_10K[kind] * scored] * len(
            contents.drawn(study)
        )
    pairs = sizing.batch_count(study["mapping"]["queries"]) * sizing.batch_count(
        study["mapping"]["targets"]
    )
    routes = [route for route, _ in contents.mapped(study).values() if route != "direct"]
    jobs += [MAPPING_SECONDS * pairs * min(cells, study["mapping"]["cells"]) / 1e4] * len(routes)
    jobs += [CONDITION_SECONDS] * study.get("conditions", False)
    return sum(jobs) + START_SECONDS * len(jobs)


def duration(seconds: float) -> str:
    if seconds < 55:
        return f"{5 * max(1, round(seconds / 5))} s"
    return f"{seconds / 60:.0f} min" if seconds < 5400 else f"{seconds / 3600:.1f} h"
