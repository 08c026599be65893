name: Sprag
description: Finds what a change broke, the lines to blame, and the endpoints and requirements that it reaches
branding: {icon: rotate-ccw, color: green}

inputs:
  token:
    description: For comments, and for fetching the base of a private repository. The tests never see it.
    default: ${{ github.token }}
  path:
    description: The folder of the checkout
    default: .
  name:
    description: Keeps this job's cache and comments apart from those of other jobs that run Sprag
    default: ${{ github.workflow }}-${{ github.job }}-${{ strategy.job-index }}

outputs:
  verdict:
    description: "`pass`, `fail`, `inconclusive` or `skipped`"
    value: ${{ steps.review.outputs.verdict }}
  regressions:
    description: How many tests passed on the base and fail now
    value: ${{ steps.review.outputs.regressions }}
  guard:
    description: The guard's conclusion, as a check run would have it
    value: ${{ steps.review.outputs.guard }}
  scan:
    description: The scan's conclusion
    value: ${{ steps.review.outputs.scan }}
  scope:
    description: The scope's conclusion
    value: ${{ steps.review.outputs.scope }}

runs:
  using: composite
  steps:
    # A cache's key may not hold every character of a name.
    - id: job
      shell: bash
      env:
        NAME: ${{ inputs.name }}
      run: echo "key=sprag-$RUNNER_OS-$RUNNER_ARCH-$(git hash-object --stdin <<<"$NAME")" >>"$GITHUB_OUTPUT"

    - id: cache
      uses: actions/cache/restore@8b402f58fbc84540c8b491a91e594a4576fec3d7 # v5.0.2
      with:
        path: ${{ runner.temp }}/sprag
        key: ${{ steps.job.outputs.key }}-${{ github.sha }}
        restore-keys: ${{ steps.job.outputs.key }}-

    - name: Install Sprag
      shell: bash
      env:
        ACTION_REPOSITORY: ${{ github.action_repository }}
      run: bash "$GITHUB_ACTION_PATH/scripts/install-for-action" "$RUNNER_TEMP/sprag/program"

    - id: review
      name: Review
      shell: bash
      env:
        GITHUB_TOKEN: ${{ inputs.token }}
        NAME: ${{ inputs.name }}
        CHECKOUT: ${{ inputs.path }}
        # A repository has 10 GB for all of its caches.
        SPRAG_MAX_INSTALLS_MB: ${{ env.SPRAG_MAX_INSTALLS_MB || '2048' }}
      # With `exec`, no shell that holds the token is left for a test to look at.
      run: >-
        exec "$RUNNER_TEMP/sprag/program/bin/sprag" action
        --repo "$CHECKOUT" --name="$NAME" --data-dir "$RUNNER_TEMP/sprag/data"

    # A pull request's tests can write to the folder, so only the default branch saves it.
    - if: >-
        !cancelled() && steps.review.outputs.verdict != '' && steps.cache.outputs.cache-hit != 'true'
        && github.event_name == 'push' && github.ref == format('refs/heads/{0}', github.event.repository.default_branch)
      uses: actions/cache/save@8b402f58fbc84540c8b491a91e594a4576fec3d7 # v5.0.2
      with:
        path: ${{ runner.temp }}/sprag
        key: ${{ steps.cache.outputs.cache-primary-key }}
