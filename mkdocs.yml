site_name: matchrep
use_directory_urls: false  # so that site/index.html can be read from disk
theme:
  name: mkdocs
  highlightjs: false  # It would be fetched from another site.

validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

nav:
  - First result:
      - Get a first result: index.md
      - Write your first study: tutorial.md
  - Guides:
      - Run a study: running.md
      - Choose a model: models.md
      - Study a data set: items.md
      - Vary the wording: wordings.md
      - Study a group: groups.md
      - Set a budget and resume: budget.md
      - Read the findings: report.md
      - Read transcripts: reading.md
      - Check the warnings: warnings.md
      - Analyse further: analysis.md
      - Judge transcripts: judging.md
      - Share replies, fork and publish: sharing.md
      - Find the reply that caused it: causes.md
      - Bring results from elsewhere: importing.md
      - Write an environment: environments.md
      - Use other people's code: bridges.md
      - Solve a problem with the swarm: solve.md
      - Run on a cluster: clusters.md
  - Shipped studies:
      - Questions and conformity: qa.md
      - The lab: lab.md
      - The bomb: bomb.md
      - Drift: drift.md
      - The naming game: naming.md
      - The swarm: swarm.md
  - Reference:
      - Commands: commands.md
      - Keys: keys.md
      - Tables: tables.md
      - Python names: python.md
      - Statistics: statistics.md
      - Providers: providers.md
      - Grading: grading.md
      - Glossary: glossary.md
  - Design:
      - Architecture: architecture.md
      - What was run for real: tested.md
      - Performance: performance.md
