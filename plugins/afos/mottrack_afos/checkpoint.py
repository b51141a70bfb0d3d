"""AFOS networks in files."""

from mottrack.learning.checkpoint import NetworkFiles
from mottrack_afos.files import WEIGHTS
from mottrack_afos.network import AfosNetwork, Architecture

FILES = NetworkFiles(WEIGHTS.format, WEIGHTS.shipped, Architecture, AfosNetwork)
