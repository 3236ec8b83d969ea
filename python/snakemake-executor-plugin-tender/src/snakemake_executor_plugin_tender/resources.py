"""Snakemake's resources, as a spec's fields."""

from collections.abc import Mapping
from dataclasses import replace
from datetime import timedelta

from snakemake_interface_common.exceptions import WorkflowError

from tender import JobSpec, Resources


def with_resources(spec: JobSpec, threads: int, resources: Mapping[str, int | str]) -> JobSpec:
    def number(name: str) -> int:
        try:
            return int(resources.get(name, 0))
        except ValueError:
            raise WorkflowError(f"The resource {name} must be a whole number, and is {resources[name]!r}.") from None

    def size(name: str) -> str:
        # A group has only megabytes, which are the smaller unit.
        mib = number(f"{name}_mib") or number(f"{name}_mb")
        return f"{mib}MiB" if mib else ""

    return replace(
        spec,
        resources=Resources(cpus=threads or None, memory=size("mem"), disk=size("disk"), gpus=number("gpu") or number("gpus") or None),
        timeout=timedelta(minutes=number("runtime")) or None,
        queue=str(resources.get("tender_queue", spec.queue)),
        priority=number("tender_priority"),
        labels={**spec.labels, **parse_labels(str(resources.get("tender_labels", "")))},
    )


def parse_labels(text: str) -> dict[str, str]:
    pairs = (pair.partition("=") for pair in text.split(",") if pair.strip())
    return {key.strip(): value.strip() for key, _, value in pairs}
