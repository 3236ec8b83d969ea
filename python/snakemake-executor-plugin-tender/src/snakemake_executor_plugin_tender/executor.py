"""Submits Snakemake's jobs, and reports their ends."""

import os
from collections.abc import AsyncIterator
from typing import TYPE_CHECKING

from snakemake_interface_common.exceptions import WorkflowError
from snakemake_interface_executor_plugins.executors.base import SubmittedJobInfo
from snakemake_interface_executor_plugins.executors.remote import RemoteExecutor
from snakemake_interface_executor_plugins.settings import SharedFSUsage

from tender import Client, Job, JobFailed, JobSpec, JobState, Secret, TenderError
from tender.api import GetCallerRequest
from tender.errors import NotFound, Overloaded, Unavailable
from tender.resume import Work

from . import restart
from .command import job_command
from .resources import parse_labels, with_resources

if TYPE_CHECKING:
    from snakemake_interface_executor_plugins.jobs import JobExecutorInterface

_WORKDIR_LABEL = "snakemake.workdir"
_LONGEST_NAME = 200


class Executor(RemoteExecutor):
    def __post_init__(self) -> None:
        settings = self.executor_settings
        if self.workflow.remote_execution_settings.immediate_submit:
            raise WorkflowError("The tender executor does not take --immediate-submit: jobs would not wait for their inputs.")
        try:
            self._client = Client(settings.server, token_file=settings.token_file, tls_ca=settings.tls_ca)
            self._client.call(GetCallerRequest())
        except (TenderError, ValueError, OSError) as error:
            raise WorkflowError(f"Tender: {error}") from None
        self._labels = {**parse_labels(settings.labels or ""), _WORKDIR_LABEL: os.getcwd()}
        # Snakemake's own list lacks the jobs that are being submitted or checked.
        self._unfinished: dict[JobExecutorInterface, Work] = {}

    def run_job(self, job: "JobExecutorInterface") -> None:
        members = list(job.jobs) if job.is_group() else [job]
        forced = any(map(restart.is_forced, members))
        spec, revision = self._spec(job, forced), self.workflow.async_run(restart.revision(members))
        # Marked first, or after a crash old outputs could pass for whole while the job rewrites them.
        job.register()
        try:
            work = self._unfinished[job] = Work(self._client, restart.identity(members))
            submitted, new = work.attach_or_submit(
                spec,
                revision,
                lambda earlier: restart.reusable(
                    earlier[0], forced=forced, outputs_exist=self.workflow.async_run(restart.outputs_exist(members))
                ),
            )
        except (Unavailable, Overloaded) as error:
            self._unfinished.clear()  # They go on, for the next Snakemake to find.
            raise WorkflowError(f"Tender: {error}") from None
        except TenderError as error:
            self.report_job_error(SubmittedJobInfo(job), msg=f"Tender refused it: {error}\n")
            return
        self.logger.info(
            f"Job {job.jobid} {'is' if new else 'was already submitted as'} Tender job {submitted.id}. "
            f"Its log: tender logs {submitted.id} --stderr"
        )
        for warning in submitted.warnings:
            self.logger.warning(f"Tender job {submitted.id}: {warning}")
        self.report_job_submission(SubmittedJobInfo(job, external_jobid=submitted.id))

    async def check_active_jobs(self, active_jobs: list[SubmittedJobInfo]) -> AsyncIterator[SubmittedJobInfo]:
        waiting = {info.external_jobid: info for info in active_jobs}
        try:
            for ended in waiting.keys() - {job.id for job in (self._live_jobs() if waiting else ())}:
                if self._report_end(waiting[ended]):
                    del waiting[ended]
        except (Unavailable, Overloaded) as error:
            self.logger.warning(f"Still waiting for Tender: {error}")
        for info in waiting.values():
            yield info

    def cancel_jobs(self, active_jobs: list[SubmittedJobInfo]) -> None:
        try:
            for work in list(self._unfinished.values()):
                work.kill()
        except TenderError as error:
            self.logger.error(f"Some of Tender's jobs may go on: {error}")

    def handle_job_success(self, job: "JobExecutorInterface") -> None:
        self._unfinished.pop(job, None)

    def handle_job_error(self, job: "JobExecutorInterface") -> None:
        self._unfinished.pop(job, None)

    def format_job_exec(self, job: "JobExecutorInterface") -> str:
        return job_command(self, job)

    def _spec(self, job: "JobExecutorInterface", forced: bool) -> JobSpec:
        variables = self.envvars()
        same_software = SharedFSUsage.SOFTWARE_DEPLOYMENT in self.workflow.storage_settings.shared_fs_usage
        path = {"PATH": os.environ["PATH"]} if same_software and "PATH" not in variables else {}
        wildcards = [] if job.is_group() else [f"{name}={value}" for name, value in job.wildcards_dict.items()]
        spec = JobSpec(
            name=" ".join([job.name, *wildcards])[:_LONGEST_NAME],
            command=self.format_job_exec(job),
            queue=self.executor_settings.queue or "",
            labels={**self._labels, "snakemake.rule": job.name, **({restart.FORCED_LABEL: "true"} if forced else {})},
            # A secret cannot be empty.
            env=path | {name: "" for name, value in variables.items() if not value},
            secrets=[Secret(env=name, value=value) for name, value in variables.items() if value],
        )
        return with_resources(spec, job.threads, dict(job.resources.items()))

    def _live_jobs(self) -> list[Job]:
        label = [f"{_WORKDIR_LABEL}={self._labels[_WORKDIR_LABEL]}"]
        return [job for state in (JobState.QUEUED, JobState.RUNNING) for job in self._client.jobs(label=label, state=state, page_size=1000)]

    def _report_end(self, info: SubmittedJobInfo) -> bool:
        """Is false for a job that has not ended after all."""
        try:
            if not self._client.get(info.external_jobid).ended_at:
                return False
            self._client.wait(info.external_jobid)
        except (JobFailed, NotFound) as error:
            self.report_job_error(info, msg=f"Tender: {error}\n")
        else:
            self.report_job_success(info)
        return True
