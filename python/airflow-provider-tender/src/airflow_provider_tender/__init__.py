"""Runs Airflow's tasks as Tender jobs."""

from .hook import TenderHook
from .operator import TenderOperator

__all__ = ["TenderHook", "TenderOperator"]
