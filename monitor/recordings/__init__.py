"""Recordings of any plant, as blocks of `Readings`."""

from .recording import Hints, Piece, Recording, normal_readings
from .table import TableRecording

__all__ = ["Hints", "Piece", "Recording", "TableRecording", "normal_readings"]
