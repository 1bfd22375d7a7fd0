name: Stand-in for actions/setup-python
description: Leaves the tests' own Python on the path.
inputs:
  python-version:
    description: Not used.
runs:
  using: composite
  steps:
    - run: python --version
      shell: bash
