# Completes assent's commands and options. An option that takes a value is listed with a last "=".
declare -gA _assent_words=(
    # @WORDS@
)

_assent() {
    local current=${COMP_WORDS[COMP_CWORD]} previous=${COMP_WORDS[COMP_CWORD - 1]}
    local command=assent word
    for word in "${COMP_WORDS[@]:1:COMP_CWORD-1}"; do
        [[ -n ${_assent_words["$command $word"]:-} ]] || break
        command+=" $word"
    done
    local words=${_assent_words[$command]}

    # Bash completes file names wherever nothing is offered.
    COMPREPLY=()
    if [[ $previous == = || " $words " == *" $previous= "* ]]; then
        return
    fi
    if [[ $current == -* || $words != -* ]]; then
        mapfile -t COMPREPLY < <(compgen -W "${words//=/}" -- "$current")
    fi
}

complete -o default -F _assent assent
