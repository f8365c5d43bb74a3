"""A run's report: one HTML file that needs nothing else."""

from .page import report_page, write_report

__all__ = ["report_page", "write_report"]
