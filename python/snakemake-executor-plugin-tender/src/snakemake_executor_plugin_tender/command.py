"""The shell command that runs one of Snakemake's jobs.

Snakemake's own quotes as Python does, which lets a shell expand a name that has both ' and $.
"""

import os
import shlex
import uuid
from typing import TYPE_CHECKING

from snakemake_interface_executor_plugins.settings import SharedFSUsage
from snakemake_interface_executor_plugins.utils import encode_target_jobs_cli_args

if TYPE_CHECKING:
    from snakemake_interface_executor_plugins.executors.remote import RemoteExecutor
    from snakemake_interface_executor_plugins.jobs import JobExecutorInterface

_MOST_INPUTS_IN_COMMAND = 20


def job_command(executor: "RemoteExecutor", job: "JobExecutorInterface") -> str:
    workflow = executor.workflow
    same_directory = workflow.storage_settings.assume_common_workdir
    flags = {
        "--snakefile": [executor.get_snakefile()],
        # It overrides a Snakefile's workdir, here as there.
        "--directory": [os.getcwd()] if same_directory and workflow.overwrite_workdir else [],
        "--target-jobs": encode_target_jobs_cli_args(job.get_target_spec()),
        "--allowed-rules": job.rules,
        "--local-groupid": [job.jobid] if job.is_group() else [],
        "--cores": [job.threads],
        "--attempt": [job.attempt],
        "--unneeded-temp-files": list(workflow.dag.get_unneeded_temp_files(job)),
        "--mode": [executor.get_exec_mode().item_to_choice()],
    }
    words = [executor.get_python_executable(), "-m", "snakemake"]
    words += [str(word) for flag, values in flags.items() if values for word in (flag, *values)]
    words += [] if job.is_group() else ["--force-use-threads"]
    if SharedFSUsage.INPUT_OUTPUT in workflow.storage_settings.shared_fs_usage:
        words += _wait_for(job.get_wait_for_files(), executor.tmpdir)
    steps = [
        shlex.join(["cd", workflow.workdir_init]) if same_directory else "",
        workflow.spawned_job_args_factory.precommand(executor_common_settings=executor.common_settings),
        "exec " + shlex.join([*words, *_general_words(executor)]),
    ]
    return " && ".join(filter(None, steps))


def _general_words(executor: "RemoteExecutor") -> list[str]:
    text = executor.workflow.spawned_job_args_factory.general_args(executor_common_settings=executor.common_settings)
    for setting in executor.workflow.config_settings.config_args or ():
        text = text.replace(repr(setting), shlex.quote(setting))
    return shlex.split(text)


def _wait_for(paths: list[str], directory: str) -> list[str]:
    """Many paths go in a file, since a command's length is limited."""
    if len(paths) <= _MOST_INPUTS_IN_COMMAND:
        return ["--wait-for-files", *paths] if paths else []
    name = os.path.join(directory, f"{uuid.uuid4()}.txt")
    with open(name, "w") as file:
        print(*paths, sep="\n", file=file)
    return ["--wait-for-files-file", name]
