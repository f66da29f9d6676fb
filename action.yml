name: Probe Engine review
description: Reviews a change by running its code in a sandbox, and writes annotations, the job summary and SARIF.
branding: {icon: check-circle, color: green}

inputs:
  base:
    description: What to compare with. By default the pull request's target, or else the default branch.
    default: refs/remotes/origin/${{ github.base_ref || github.event.repository.default_branch }}
  verify:
    description: The test command. By default it is guessed from the base.
  setup:
    description: A command that installs the project's dependencies. It runs in the sandbox, with the network.
  build:
    description: A command that builds the project. It runs before and after the change, with no network.
  services:
    description: Servers to start beside the tests, one to a line, such as postgres:16 or redis.
  network:
    description: Whether the tests may use the network.
    default: "false"
  env:
    description: Variables for the tests, one to a line. NAME passes on the job's own, and NAME=VALUE sets one.
  path:
    description: Files or folders that the tests may use, one to a line, such as a .env that the job wrote.
  require:
    description: What the change is meant to do. By default, each commit message is a requirement.
  fail-on:
    description: With `untested`, the job also fails for changed lines that no test runs, or in which no test notices a mistake.
  fresh:
    description: Whether to run every test again, instead of reusing results from a review of the default branch.
    default: "false"
  model:
    description: The model that reads the change. If you give none, or neither a key nor a URL, only the tests are run.
  api-key:
    description: The model's key. The reviewed code never sees it.
  base-url:
    description: The URL of an OpenAI-compatible server. By default it is OpenAI's.
  upload-sarif:
    description: Whether to send the findings to code scanning, which needs write access to security-events.
    default: "false"

outputs:
  exit-code:
    description: 0 if no problem was found, 1 if one was, 2 for bad input, and 3 if the review is inconclusive or could not finish.
    value: ${{ steps.review.outputs.exit-code }}
  sarif:
    description: The path of the SARIF file. It is empty unless the exit code is 0 or 1.
    value: ${{ steps.review.outputs.sarif }}

runs:
  using: composite
  steps:
    - id: install
      name: Install Probe Engine
      shell: bash
      # Not in the checkout, where Python would import the branch's files.
      working-directory: ${{ github.action_path }}
      run: scripts/setup

    - id: sandbox
      name: Allow the sandbox its user namespaces
      # Ubuntu restricts them from 24.04 on. A runner of your own outlives the job, and is left as it is.
      if: runner.environment == 'github-hosted'
      shell: bash
      run: |
        setting=kernel.apparmor_restrict_unprivileged_userns
        if [ "$(sysctl -n "$setting" 2>/dev/null)" = 1 ]; then
          sudo sysctl -w "$setting=0"
        fi

    - id: restore
      name: Fetch the test results of the base
      # Not from the Actions cache, which any job of a pull request can write for that pull request. A push
      # of the base's own commit has run none of the branch's code, so only its artifact is trusted.
      if: inputs.fresh != 'true'
      shell: bash
      env:
        BASE: ${{ inputs.base }}
        ARTIFACT: probe-engine-results-${{ github.job }}-${{ strategy.job-index }}
        GH_TOKEN: ${{ github.token }}
        GH_REPO: ${{ github.repository }}
      run: |
        results=$RUNNER_TEMP/probe-engine-results
        rm -rf "$results"
        commit=$(git merge-base --end-of-options HEAD "$BASE") || exit 0
        runs=$(gh run list --event push --commit "$commit" --workflow "$GITHUB_WORKFLOW" \
          --json databaseId --jq '.[].databaseId') || exit 0
        for run in $runs; do
          if gh run download "$run" --name "$ARTIFACT" --dir "$results"; then break; fi
        done

    - id: review
      name: Review the change
      shell: bash
      # Inputs arrive as variables, so that none is ever read as a part of the script.
      env:
        BASE: ${{ inputs.base }}
        VERIFY: ${{ inputs.verify }}
        SETUP: ${{ inputs.setup }}
        BUILD: ${{ inputs.build }}
        SERVICES: ${{ inputs.services }}
        NETWORK: ${{ inputs.network }}
        VARIABLES: ${{ inputs.env }}
        PATHS: ${{ inputs.path }}
        REQUIRE: ${{ inputs.require }}
        FAIL_ON: ${{ inputs.fail-on }}
        FRESH: ${{ inputs.fresh }}
        ENGINE_MODEL: ${{ inputs.model }}
        OPENAI_API_KEY: ${{ inputs.api-key }}
        OPENAI_BASE_URL: ${{ inputs.base-url }}
        SECRETS: ${{ github.secret_source }}
      run: |
        engine=$GITHUB_ACTION_PATH/.venv/bin/engine
        out=$(mktemp -d "$RUNNER_TEMP/probe-engine.XXXXXX")
        export ENGINE_HOME=$out/home
        mkdir -p -m 700 "$ENGINE_HOME" "$RUNNER_TEMP/probe-engine-results"
        ln -s "$RUNNER_TEMP/probe-engine-results" "$ENGINE_HOME/results"
        words=(HEAD --allow-empty "--base=$BASE" "--output=$out/review.md" "--output=$out/review.sarif")
        [ -z "$VERIFY" ] || words+=("--verify=$VERIFY")
        [ -z "$SETUP" ] || words+=("--setup=$SETUP")
        [ -z "$REQUIRE" ] || words+=("--require=$REQUIRE")
        [ -z "$BUILD" ] || words+=("--build=$BUILD")
        [ -z "$FAIL_ON" ] || words+=("--fail-on=$FAIL_ON")
        [ "$NETWORK" != true ] || words+=(--network)
        [ "$FRESH" != true ] || words+=(--fresh)
        for_each_line() {
          while read -r line; do
            [ -z "$line" ] || words+=("$1=$line")
          done <<<"$2"
        }
        for_each_line --service "$SERVICES"
        for_each_line --env "$VARIABLES"
        for_each_line --path "$PATHS"
        # A pull request from a fork gets no secrets, and Dependabot's get only those that are set up for it.
        if [ -z "$ENGINE_MODEL" ]; then
          words+=(--no-model)
        elif [ "$SECRETS" = None ] || [ -z "$OPENAI_API_KEY$OPENAI_BASE_URL" ] ||
          { [ "$SECRETS" = Dependabot ] && [ -z "$OPENAI_API_KEY" ]; }; then
          words+=(--no-model)
          printf 'This job has no key for the model, so only the tests were run.\n\n' >>"$GITHUB_STEP_SUMMARY"
        fi
        # The `env` input can pass the job's variables on by name. These are only ours, so they must not be found.
        export -n BASE VERIFY SETUP BUILD SERVICES NETWORK VARIABLES PATHS REQUIRE FAIL_ON FRESH SECRETS

        # The runner obeys commands in a step's output, and this output quotes the branch and the model.
        pause=$(od -An -N16 -tx1 /dev/urandom | tr -d ' ')
        echo "::stop-commands::$pause"
        code=0
        "$engine" review "${words[@]}" 2>&1 || code=$?
        echo "::$pause::"
        # The annotations. Their exit code is the review's, which is known already.
        [ ! -s "$out/review.sarif" ] || "$engine" review --run=last --format=github 2>/dev/null || true
        "$engine" stop >/dev/null

        echo "exit-code=$code" >>"$GITHUB_OUTPUT"
        if [ ! -s "$out/review.md" ]; then
          echo "The review could not start. The job's log says why." >>"$GITHUB_STEP_SUMMARY"
          exit "$code"
        fi
        cat "$out/review.md" >>"$GITHUB_STEP_SUMMARY"
        # Code scanning would close every alert that an unfinished review has not reached.
        if [ "$code" -le 1 ] && [ -s "$out/review.sarif" ]; then
          echo "sarif=$out/review.sarif" >>"$GITHUB_OUTPUT"
        fi

    - id: keep
      name: Keep the test results for the reviews of later changes
      if: github.event_name == 'push' && github.ref == format('refs/heads/{0}', github.event.repository.default_branch)
      uses: actions/upload-artifact@v4
      with:
        name: probe-engine-results-${{ github.job }}-${{ strategy.job-index }}
        path: ${{ runner.temp }}/probe-engine-results
        if-no-files-found: ignore
        overwrite: true
        retention-days: 7

    - id: upload
      name: Send the findings to code scanning
      if: inputs.upload-sarif == 'true' && steps.review.outputs.sarif != ''
      uses: github/codeql-action/upload-sarif@v4
      with:
        sarif_file: ${{ steps.review.outputs.sarif }}
        category: probe-engine

    - id: verdict
      name: Fail if there is a problem
      shell: bash
      env:
        CODE: ${{ steps.review.outputs.exit-code }}
      run: exit "$CODE"
