"""The former name of `synthetic`."""

from analogdx.studies.identification.synthetic import step_record

__all__ = ["step_record"]
