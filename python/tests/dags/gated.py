"""DAGs whose jobs wait at the gate that each run's conf names."""

from datetime import timedelta

from airflow.sdk import DAG, task

from airflow_provider_tender import TenderOperator
from processes import Gate
from tender import JobSpec, Resources, Secret, api

SPEC = JobSpec(
    command=f'printf "%s\\n" "$GREETING" "key $KEY"; echo grumble >&2; {Gate.SCRIPT}',
    env={"GATE": "{{ dag_run.conf.gate }}", "GREETING": "{{ dag_run.conf.greeting }}", "TRY": "{{ ti.try_number }}"},
    secrets=[Secret(env="KEY", value="{{ var.value.plain }}")],
    resources=Resources(cpus=2, memory="1GiB"),
    placement=api.Placement.SPREAD,
    queue="film",
)


def dag(name, **options):
    with DAG(name, default_args={"tender_conn_id": "tender", "retry_delay": timedelta(0)}) as made:
        TenderOperator(task_id="job", spec=SPEC, **options)
    return made


once = dag("once")
retried = dag("retried", retries=1)
persistent = dag("persistent", retries=1000, retry_delay=timedelta(seconds=2))
hurried = dag("hurried", execution_timeout=timedelta(seconds=10))

with DAG("mapped"):

    @task
    def texts():
        return ["{{ undefined }}", "b"]

    TenderOperator.partial(task_id="job", tender_conn_id="tender").expand(spec=texts().map(lambda text: JobSpec(args=["echo", text])))
