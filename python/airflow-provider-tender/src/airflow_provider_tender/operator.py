"""The operator."""

import contextlib
import dataclasses
import os
import threading
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from airflow.configuration import conf
from airflow.exceptions import AirflowTaskTerminated, AirflowTaskTimeout
from airflow.sdk import BaseOperator, Context
from airflow.sdk.log import mask_secret

from tender import Client, Job, JobSpec, Secret
from tender.message import Message, OpenEnum
from tender.resume import Work

from . import logs, restart
from .hook import TenderHook

if TYPE_CHECKING:
    from airflow.sdk.types import RuntimeTaskInstanceProtocol
    from jinja2 import Environment

_WAIT_REASON_SECONDS = 30
_LAST_LINES_SECONDS = 30
_ANSWER_SECONDS = 10


class _Cancelled(BaseException):
    """Leaves the signal's handler, so that a submission that is under way cannot follow the kill."""


class TenderOperator(BaseOperator):
    """Runs a job on Tender, copies its log, and returns its id.

    A try that follows a crash or a restart of Airflow takes up the same job.

    :param spec: The job. Each text in it is a template.
    :param tender_conn_id: See `TenderHook`.
    """

    template_fields: Sequence[str] = ("spec",)

    def __init__(self, *, spec: JobSpec, tender_conn_id: str | None = None, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.spec = spec
        self.tender_conn_id = tender_conn_id
        self._running: RuntimeTaskInstanceProtocol | None = None

    def render_template(
        self, content: Any, context: Context, jinja_env: "Environment | None" = None, seen_oids: set[int] | None = None
    ) -> Any:
        # Airflow would take an enum's value for a template, and cannot set a frozen dataclass's fields.
        if isinstance(content, OpenEnum):
            return content
        if not isinstance(content, Message) or id(content) in (seen_oids or ()):
            return super().render_template(content, context, jinja_env, seen_oids)
        fields = {field.name: getattr(content, field.name) for field in dataclasses.fields(content)}
        rendered = dataclasses.replace(content, **self.render_template(fields, context, jinja_env, seen_oids))
        if isinstance(rendered, Secret):
            mask_secret(rendered.value)
        return rendered

    def execute(self, context: Context) -> str:
        task = context["ti"]
        client = TenderHook(self.tender_conn_id).get_conn()
        work = Work(client, [conf.get("api", "base_url", fallback=""), task.dag_id, task.run_id, task.task_id, task.map_index])
        self._running = task
        try:
            return self._follow(client, self._attach_or_submit(work, context)).id
        except AirflowTaskTimeout:
            work.kill()
            raise
        except _Cancelled:
            work.kill()
            raise AirflowTaskTerminated("The task was stopped, and its Tender job was killed.") from None
        finally:
            self._running = None

    def on_kill(self) -> None:
        """Airflow sends the same SIGTERM when it is only restarting, so the task's state decides."""
        task, self._running = self._running, None
        if task is None:
            return
        if restart.cancelled(self._states(task)):
            raise _Cancelled
        self.log.info("The Tender job goes on, for the next try to take up.")

    def _states(self, task: "RuntimeTaskInstanceProtocol") -> list[str | None]:
        # While the API server is away the question ends Airflow's supervisor, and then nothing else would end this process.
        watchdog = threading.Timer(_ANSWER_SECONDS, os._exit, [1])
        watchdog.start()
        try:
            runs = task.get_task_states(task.dag_id, map_index=task.map_index, task_ids=[task.task_id], run_ids=[task.run_id])
        finally:
            watchdog.cancel()
        return list(runs.get(task.run_id, {}).values())

    def _attach_or_submit(self, work: Work, context: Context) -> Job:
        task, retries = context["ti"], self.retries or 0
        labels = {"airflow.dag": task.dag_id, "airflow.run": task.run_id, "airflow.task": task.task_id, **self.spec.labels}
        spec = dataclasses.replace(self.spec, name=self.spec.name or f"{task.dag_id}.{task.task_id}"[-200:], labels=labels)
        # A clear raises max_tries, and a run that is deleted and made again has another start.
        revision = [task.max_tries, retries, str(context["dag_run"].start_date)]
        job, new = work.attach_or_submit(spec, revision, lambda jobs: restart.reusable(jobs, retries))
        self.log.info("Submitted Tender job %s" if new else "Took up Tender job %s, which an earlier try submitted", job.id)
        for warning in job.warnings:
            self.log.warning("%s", warning)
        task.xcom_push("job_id", job.id)
        return job

    def _follow(self, client: Client, job: Job) -> Job:
        copiers, told = logs.start_copying(client, job.id, lambda line: self.log.info("%s", line)), ""
        while not job.ended_at:
            if job.wait_reason not in ("", told):
                self.log.info("It waits: %s", told := job.wait_reason)
            with contextlib.suppress(TimeoutError):
                client.wait(job.id, timeout=_WAIT_REASON_SECONDS, check=False)
            job = client.get(job.id)
        for copier in copiers:
            copier.join(_LAST_LINES_SECONDS)
        return client.wait(job.id)
