# Completion for matfit and matfit-seff. Commands and options come from --help, so none is missed.
# shellcheck shell=bash

_matfit_options() {
    "$@" --help 2>/dev/null | grep '^  *-' | grep -oE -- '--[a-z-]+'
    echo --help
}

_matfit_words() {
    local program=${COMP_WORDS[0]} current=$1 previous=$2
    if [[ $program == *seff ]]; then
        _matfit_options "$program"
    elif ((COMP_CWORD == 1)); then
        "$program" --help | sed -n '/^Commands:/,/^$/s/^  \([a-z]*\).*/\1/p'
        echo --help --version
    elif [[ $current == -* ]]; then
        _matfit_options "$program" "${COMP_WORDS[1]}"
    else
        case $previous in
        --device) echo auto cpu gpu ;;
        --client) echo sbatch salloc srun ;;
        site) echo init check ;;
        init) [[ ${COMP_WORDS[1]} != init ]] || echo lu qr multilogreg ;;
        esac
    fi
}

_matfit() {
    mapfile -t COMPREPLY < <(compgen -W "$(_matfit_words "$2" "$3")" -- "$2")
}

complete -o default -F _matfit matfit matfit-seff
