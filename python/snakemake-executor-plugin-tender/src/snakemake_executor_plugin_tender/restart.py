"""Decides whether a job that an earlier Snakemake submitted does what this one wants."""

import os
import re
from collections.abc import Mapping
from typing import TYPE_CHECKING

from tender import Job, JobState
from tender.resume import under_way

if TYPE_CHECKING:
    from snakemake.jobs import Job as RuleJob

FORCED_LABEL = "snakemake.forced"


def reusable(earlier: Job, *, forced: bool, outputs_exist: bool) -> bool:
    """`earlier` is of the same revision."""
    if forced:
        return under_way(earlier) and FORCED_LABEL in earlier.spec.labels
    return under_way(earlier) or (earlier.state == JobState.SUCCEEDED and outputs_exist)


def identity(jobs: "list[RuleJob]") -> object:
    return [os.getcwd(), [_name(job) for job in sorted(jobs, key=_name)]]


async def revision(jobs: "list[RuleJob]") -> object:
    """Changes with whatever would make Snakemake run these jobs again, and each time that it has seen them end."""
    made_here = {file for job in jobs for file in job.output}
    return [
        [
            _plain([job.shellcmd or job.dag.workflow.config, job.rule.run_func_src, job.rule.wrapper, job.non_derived_params]),
            _script_time(job),
            [job.conda_env.content_hash if job.conda_env_spec else None, job.container_img_url],
            {
                str(file): (await file.mtime()).local_or_storage(follow_symlinks=True)
                for file in job.input
                if file not in made_here and not file.is_ancient
            },
            [getattr(job.dag.workflow.persistence.metadata(file), "endtime", None) for file in job.output],
        ]
        for job in sorted(jobs, key=_name)
    ]


async def outputs_exist(jobs: "list[RuleJob]") -> bool:
    """Is false if there are none, since nothing then shows that the work is still done."""
    used_here = {file for job in jobs for file in job.input}
    found = [await file.exists() for job in jobs for file in job.output if file not in used_here]
    return bool(found) and all(found)


def is_forced(job: "RuleJob") -> bool:
    """Whether the user forced it. Snakemake also counts incomplete files as forced, and a restart has those."""
    dag, settings = job.dag, job.dag.workflow.dag_settings
    by_file = (settings.forcerun or settings.forcetargets) and (dag.forcefiles & dag.targetfiles).intersection(job.output)
    return bool(by_file) or job.rule in dag.forcerules


def _name(job: "RuleJob") -> tuple[str, list[tuple[str, str]]]:
    return job.rule.name, sorted(job.wildcards_dict.items())


def _script_time(job: "RuleJob") -> float | None:
    if not (script := job.rule.script or job.rule.notebook):
        return None
    path = job._path_to_source_file(script).get_path_or_uri(secret_free=True)
    return os.path.getmtime(path) if os.path.exists(path) else None  # It may be a URL.


def _plain(value: object) -> object:
    """Leaves out what differs between processes: the order of sets, and objects' addresses."""
    match value:
        case str():
            return value
        case Mapping():
            return {str(key): _plain(item) for key, item in value.items()}
        case set() | frozenset():
            return sorted(map(_plain, value), key=repr)
        case list() | tuple():
            return [_plain(item) for item in value]
    return re.sub(r" at 0x\w+", "", repr(value))
