"""The plugin's flags."""

# ruff: noqa: UP045  # Snakemake understands Optional, and not `| None`.

from dataclasses import dataclass, field
from typing import Optional

from snakemake_interface_executor_plugins.settings import ExecutorSettingsBase


@dataclass
class ExecutorSettings(ExecutorSettingsBase):
    server: Optional[str] = field(
        default=None, metadata={"help": "The job-queue's address, or several with commas. Default: $TENDER_SERVER, or 127.0.0.1:7070."}
    )
    token_file: Optional[str] = field(default=None, metadata={"help": "A file that holds your token. Default: the token in $TENDER_TOKEN."})
    tls_ca: Optional[str] = field(default=None, metadata={"help": "A PEM file of the certificates to trust. Default: $TENDER_TLS_CA."})
    queue: Optional[str] = field(default=None, metadata={"help": "The queue of jobs that have no tender_queue resource."})
    labels: Optional[str] = field(default=None, metadata={"help": "Labels for every job, as KEY=VALUE with commas between them."})
