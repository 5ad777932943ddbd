"""Ray and nothing else: starting and joining it, placing actors, checking nodes, submitting jobs."""
