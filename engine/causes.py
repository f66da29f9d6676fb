"""Every reason why a run can be blocked, with its remedy. Programs and stored runs use the names."""

from enum import Enum, unique


@unique
class Cause(Enum):
    # Limits.
    LIMIT = "budget.{name} ({limit}) is spent. {detail}"
    NO_PRICE = "budget.usd is set, but the price of {model} is not known. Add it to the settings file."
    UNUSABLE_REPLIES = (
        "The {role} model gave no usable reply, and budget.retries allows no more tries. {complaint}"
    )

    # The work.
    QUESTION = "The run needs your decision on {findings}"
    PLANNER_ASKS = "The planner cannot go on without you: {question}"
    APPROVAL = "Plan v{version} has passed its probe, and waits for you to approve or correct it."
    STUCK = "Unit {unit} is still stuck, although the work was split into smaller units. {why}"
    UNPROVED = "The test commands pass, but they do not show that every requirement is met. {missing}"
    NOTHING_TO_READ = "There is nothing to read. {why}"
    NOTHING_FOUND = (
        "The sources gave no finding with a quote to support it. If you resume the run, it reads them again. "
        "{gaps}"
    )

    # Models and providers. `what` says which model did what, and the other facts name settings.
    NO_MODEL = "{advice}"
    ROLE_OFF = "This run needs the {role} model, but {file} switches it off."
    SCRIPT_ENDED = (
        "The scripted replies have run out: the {role} needs reply {needed}, and the script has {held}. "
        "Add to the script, or use a model."
    )
    PROVIDER_UNREACHABLE = "{what}. Check that the server is running, and check {url}."
    PROVIDER_PROXY = "{what}. Check HTTPS_PROXY, HTTP_PROXY, ALL_PROXY and NO_PROXY, and check {url}."
    PROVIDER_UNTRUSTED = (
        "{what}. If a private authority signed the certificate, name its PEM file in SSL_CERT_FILE. "
        "Otherwise check {url}."
    )
    PROVIDER_GARBLED = "{what}. That is not a model's answer. Check {url}. Most base URLs end in /v1."
    PROVIDER_BUSY = "{what}. The provider is overloaded or down. Resume the run later."
    PROVIDER_THROTTLED = "{what}. The provider's rate limit has been reached. Resume the run later."
    PROVIDER_QUOTA = "{what}. The account's quota or credit is spent. Add to it, or change {key}."
    PROVIDER_KEY = "{what}. Check {key}, and check that the key is allowed to use this model."
    PROVIDER_NO_KEY = "{what}. No key was sent, since none was given with this base URL. Set {key}."
    PROVIDER_ODD_KEY = "{what}. {key} has a character that cannot be part of a key. Copy the key again."
    PROVIDER_MISSING = "{what}. Check the model's name ({model}) and {url}. Most base URLs end in /v1."
    PROVIDER_API = "{what}. Give this model `api: responses` in {file}."
    PROVIDER_MOVED = "{what}. Redirects are not followed. Correct {url}."
    PROVIDER_OVERFLOW = "{what}. The request was too large for this model. Lower {context} in {file}."
    PROVIDER_TRUNCATED = (
        "{what}. Start Ollama with a larger OLLAMA_CONTEXT_LENGTH, or lower {context} in {file}."
    )
    PROVIDER_OUTPUT = "{what}. Lower {output} in {file}."
    REASONING_TOO_LONG = (
        "The {role}'s reasoning uses up its output limit. In {file}, raise output_tokens (to at most half of "
        "context_tokens) or lower reasoning_effort. If roles.{role} sets them, change them there."
    )
    PROVIDER_REFUSED = "{what}. Check the model's name ({model}) and its settings in {file}."
    PROVIDER_FILTERED = (
        "{what}. The provider's content filter stopped the call. Choose another model ({model}), or ask "
        "the provider to change the filter, and then resume the run."
    )
    PROVIDER_SILENT = "{what}. If the model needs that long to think, raise silence_seconds in {file}."
    PROVIDER_SLOW = "{what}. If the model is just slow, raise call_seconds in {file}."
    SEARCH_FAILED = (
        "The search service gave no results: {error}. Check `search` in {file}, then resume the run."
    )

    # A coding agent's command line program that answers as the model.
    CLI_SIGNED_OUT = "{what}. Sign in with `{login}`, then resume the run."
    CLI_ALLOWANCE_SPENT = (
        "{what}. Your plan's allowance is spent. Resume the run when it has been renewed, or choose another "
        "model ({model})."
    )
    CLI_FAILED = (
        "{what}. Check that `{program}` is up to date and works by itself, and check the model's name "
        "({model}). Then resume the run."
    )

    # An outside executor.
    AGENT_FAILED = (
        "The outside executor changed nothing, and exited with {code}. Check `executor` in {file}: its "
        "program must be on PATH, and `access` must grant the network and its key.\n{output}"
    )
    AGENT_WROTE_KEY = (
        "The outside executor wrote a key into {path}, so none of its work was kept. Resuming starts the "
        "attempt again."
    )
    PACK_TOO_LONG = (
        "The instructions for this unit of work are over {limit:,} bytes, which is too long for an outside "
        "executor."
    )

    # The machine that the run is on.
    CHECK_CANNOT_RUN = (
        "`{command}` cannot run, even before the change: {why}. Install what is missing and resume the run, "
        "or resume it with another `--setup` or `--verify`.{or_else}\n{output}"
    )
    NOTHING_PASSES = (
        "No test of `{command}` passes, before or after the change, so the tests cannot show whether "
        "anything broke. Install what is missing and resume the run, or resume it with another `--setup` or "
        "`--verify`.\n{output}"
    )
    TESTS_HINDERED = "The tests could not run properly, so they say nothing about the change.\n{causes}"
    NO_RESULTS = (
        "No test command wrote a report that matches `results` ({globs}). Resume the run with another "
        "`--verify`, or correct the task and submit it again."
    )
    LINK_LEADS_OUT = (
        "`{command}` fails even before the change. {link} leads out of the repository, to a place that the "
        "sandbox hides. To let commands use it, resume with `--path {target}`.\n{output}"
    )
    SETUP_FAILED = "{failure}\nMend the cause and resume the run, or resume it with another `--setup`."
    BUILD_FAILED = (
        "The build fails even before the change. {failure}\nA build has no network, so `setup` must install "
        "what it needs. Mend that and resume, or resume with another `--setup` or `--build`. Use `--build "
        "''` if the tests need no build."
    )
    SERVICE_FAILED = (
        "The service {name} did not start. Mend the cause and resume, or resume with another `--service`."
        "\n{output}"
    )
    PORT_TAKEN = (
        "The service {name} needs port {port}, but another server listens there. The run's commands share "
        "this machine's network, so they could write to that server. Stop it, and resume the run.{or_else}"
    )
    COMMANDS_CANNOT_RUN = "Commands cannot run in {folder}: {error}"
    SANDBOX_FAILED = "The sandbox did not start: {output}. Try `engine doctor`."
    SANDBOX_REQUIRED = (
        "The run asks for `--sandbox none`, and the shared workers run commands only in a sandbox. Start "
        "them with `engine worker --allow-unsandboxed`, then resume the run."
    )
    PATH_FORBIDDEN = "`access.paths` names {path}, but commands may not use the engine's own folder."
    PATH_MISSING = "`access.paths` names {path}, which is not on this machine. Create it, and resume."
    BASE_DAMAGED = "The engine's copy of {path} is gone. Delete {folder}, and resume."
    REPOSITORY_MOVED = (
        "{path} was moved or deleted during the run, but the run's commands need its installed packages and "
        "git history. Move it back, or leave a symlink to its new place, and resume."
    )
    BASE_MISSING = (
        "This worker has no copy of {path} as it was submitted, and cannot rebuild one. Resume the run on "
        "the machine where the task was submitted, or submit it again with a git URL as `repo`.{errors}"
    )
    DISK_FULL = "The disk that holds {place} is full. Free some space, then resume the run."
    WORKERS_DIED = (
        "{count} workers in a row died in the step {state}. It may need more memory than the machine has. "
        "See the workers' log, then resume the run."
    )
    WORKER_ERROR = "{error}"

    def worded(self, **facts: object) -> str:
        return self.value.format(**facts).strip()
