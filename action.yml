name: archfix
description: Lists what would break a CUDA, CMake or PyTorch-extension build on the target toolchain.

inputs:
  repo:
    description: The project's folder.
    default: "."
  cuda:
    description: The CUDA to build with, like 13.0. Default is the settings file's, or the runner's.
  torch:
    description: The torch to build with, like 2.14. An extension fails the check if none is known.
  cmake:
    description: The CMake to build with, like 4.0.
  args:
    description: More flags for `archfix check`, split at blanks.

runs:
  using: composite
  steps:
    # An environment of its own that stays off PATH, so the job's Python and its torch are seen.
    - name: Install archfix
      shell: bash
      run: |
        "$(command -v python || command -v python3)" -I -m venv "$RUNNER_TEMP/archfix"
        programs=$RUNNER_TEMP/archfix/$([ "$RUNNER_OS" = Windows ] && echo Scripts || echo bin)
        "$programs/python" -I -m pip install --quiet "$GITHUB_ACTION_PATH"
    - name: Check the project
      shell: bash
      env:
        INPUT_REPO: ${{ inputs.repo }}
        INPUT_CUDA: ${{ inputs.cuda }}
        INPUT_TORCH: ${{ inputs.torch }}
        INPUT_CMAKE: ${{ inputs.cmake }}
        INPUT_ARGS: ${{ inputs.args }}
      run: |
        programs=$RUNNER_TEMP/archfix/$([ "$RUNNER_OS" = Windows ] && echo Scripts || echo bin)
        set -o noglob
        # shellcheck disable=SC2086
        "$programs/archfix" check --format github --repo "$INPUT_REPO" \
          ${INPUT_CUDA:+--cuda "$INPUT_CUDA"} ${INPUT_TORCH:+--torch "$INPUT_TORCH"} \
          ${INPUT_CMAKE:+--cmake "$INPUT_CMAKE"} $INPUT_ARGS
