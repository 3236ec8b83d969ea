"""Runs Snakemake's jobs on Tender. Snakemake looks for the three names that are here."""

from snakemake_interface_executor_plugins.settings import CommonSettings

from .executor import Executor
from .settings import ExecutorSettings

__all__ = ["Executor", "ExecutorSettings", "common_settings"]

common_settings = CommonSettings(
    non_local_exec=True,
    implies_no_shared_fs=False,
    job_deploy_sources=True,
    # They may be credentials, so they go as secrets.
    pass_envvar_declarations_to_cmd=False,
    # Agents have the environment that Snakemake has, so a job need not run pip.
    auto_deploy_default_storage_provider=False,
)
