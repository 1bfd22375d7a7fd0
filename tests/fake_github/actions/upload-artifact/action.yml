name: Stand-in for actions/upload-artifact
description: Uploads one file to the fake.
inputs:
  name:
    description: The artifact's name.
  path:
    description: The file.
runs:
  using: composite
  steps:
    - shell: python
      env:
        NAME: ${{ inputs.name }}
        FILE: ${{ inputs.path }}
      run: |
        import os, urllib.request
        from pathlib import Path
        link = "{ACTIONS_RESULTS_URL}stand-in/{GITHUB_RUN_ID}/{NAME}/{FILE}".format(**os.environ)
        urllib.request.urlopen(link, Path(os.environ["FILE"]).read_bytes())
