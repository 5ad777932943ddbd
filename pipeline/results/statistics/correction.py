"""The definitions that correct a judge's scores by people's labels."""

LABELLED_FOR_CORRECTION = 10
"""From this many labelled repetitions on, findings and claims use the corrected interval."""
