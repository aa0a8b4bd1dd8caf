"""Reports: single HTML files that load nothing, so they can be mailed or read offline."""

from coilwatch_lab.report.classifier import write_report

__all__ = ["write_report"]
