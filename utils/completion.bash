# shellcheck shell=bash
# Bash completion for every tool of oprofile-ng. It learns the options from --help.

_oprofile_events() {
  "$(dirname "$(command -v "$1")")/ophelp" 2>/dev/null | sed -n 's/^\([^[:space:]]*\): (counter.*/\1/p'
}

# _oprofile_values PROGRAM OPTION: fails where the value is not one of a list.
_oprofile_values() {
  case ${1##*/}$2 in
    operf--events | operf-e | optop--events | optop-e | ocount--events | ocount-e | opcontrol--event | opcontrol-e)
      _oprofile_events "$1" ;;
    operf--unwind) echo dwarf fp mixed ;;
    opcontrol--separate) echo none lib kernel thread cpu all ;;
    ocount--format) echo text brief json ;;
    opdiff--format) echo text markdown json csv folded flamegraph html ;;
    optop--by) echo function binary process thread ;;
    opdiff--per) echo run second ;;
    opreport--format) echo text xml folded html flamegraph pprof callgrind massif dot json csv lcov ;;
    opfleet--bucket) echo 1m 10m 1h 1d ;;
    opreport--by) echo process thread cpu application binary kernel run event time ;;
    opreport--sort) echo vma sample symbol debug image app-name total ;;
    opreport--tree) echo callers ;;
    *--color) echo auto always never ;;
    *--demangle) echo none normal smart short ;;
    *--own-lines) echo all inlined none ;;
    *--merge) echo lib cpu tid tgid run unitmask all ;;
    *--separate) echo lib kernel cpu tid tgid run state wait lock ;;
    *) return 1 ;;
  esac
}

# Where this gives nothing, bash completes file names.
_oprofile() {
  local program=$1 word=$2 option=$3 choices
  # Bash makes three words of --option=value.
  [[ $word != = ]] || word=
  [[ $option != = ]] || option=${COMP_WORDS[COMP_CWORD - 2]}
  COMPREPLY=()
  if [[ $program == *opfleet && $COMP_CWORD -gt 1 && ${COMP_WORDS[1]} =~ ^(report|diff)$ ]]; then
    program=${program%fleet}${COMP_WORDS[1]}
  fi
  if [[ $word == -* ]]; then
    choices=$("$program" --help 2>&1 | sed -nE 's/^  (-., |    )(--[a-z-]+)(=\[)?(=)?.*/\2\4/p')
    mapfile -t COMPREPLY < <(compgen -W "$choices" -- "$word")
    [[ ${COMPREPLY[0]-} != *= ]] || compopt -o nospace 2>/dev/null
  elif choices=$(_oprofile_values "$program" "$option"); then
    local earlier=${word%"${word##*,}"}
    mapfile -t COMPREPLY < <(compgen -P "$earlier" -W "$choices" -- "${word##*,}")
  elif [[ $program == *opfleet && $COMP_CWORD == 1 ]]; then
    mapfile -t COMPREPLY < <(compgen -W "init push pull report diff list expire" -- "$word")
  elif [[ $program == *operf || $program == *ocount || $program == *optop ]] &&
    [[ $word && $word != */* ]]; then
    mapfile -t COMPREPLY < <(compgen -c -- "$word" && compgen -f -- "$word")
    compopt -o filenames 2>/dev/null
  fi
  return 0
}

complete -o default -F _oprofile ocount op-check-perfevents opannotate oparchive opcontrol opdiff \
  operf opfleet opgprof ophelp opimport opreport oprofiled optop
