# shellcheck shell=bash
# Completion for emberline. Commands and options are read from its --help, so they cannot go stale.

_emberline() {
    local word=${COMP_WORDS[COMP_CWORD]} choices i

    # What follows -- is another program's command line.
    for ((i = 2; i < COMP_CWORD; i++)); do
        if [[ ${COMP_WORDS[i]} == -- ]]; then
            if declare -F _command_offset >/dev/null; then
                _command_offset $((i + 1))
            fi
            return
        fi
    done

    if ((COMP_CWORD == 1)); then
        choices="--help --version $("$1" --help | sed -n '/^Commands/,/^$/s/^  \([a-z]\+\).*/\1/p')"
    elif [[ $word == -* ]]; then
        choices=$("$1" "${COMP_WORDS[1]}" --help 2>/dev/null |
            sed -n 's/^  \(-., \)\?\(--[a-z][a-z-]*\).*/\2/p')
    else
        return
    fi
    mapfile -t COMPREPLY < <(compgen -W "$choices" -- "$word")
}

complete -o default -o bashdefault -F _emberline emberline
