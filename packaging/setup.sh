# shellcheck shell=bash
# What samples/tour, tests/run and the other scripts share: installing packages, and building.
# Source it from bash. It sets `root` to the top of the source tree.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)

# packages_for JOB...: prints those jobs' lines of the package list, less the job.
packages_for() {
    local job
    for job; do
        sed -n "s/^$job  *//p" "$root/packaging/debian-packages"
    done
}

# install_packages JOB...: installs whichever of those jobs' packages are missing.
install_packages() {
    if ! command -v apt-get >/dev/null; then
        echo "This system has no apt-get, so nothing is installed. If the build fails, install"
        echo "your system's packages for these (the names are Debian's):"
        packages_for "$@" | sed 's/^/    /'
        return
    fi

    local package missing=() as_root=()
    while read -r package _; do
        # shellcheck disable=SC2016 # The braces are dpkg-query's.
        dpkg-query -W -f '${db:Status-Status}\n' "$package" 2>/dev/null | grep -qx installed ||
            missing+=("$package")
    done < <(packages_for "$@")
    ((${#missing[@]} > 0)) || return 0

    echo "Installing ${missing[*]}"
    ((EUID == 0)) || as_root=(sudo)
    local apt=("${as_root[@]}" env DEBIAN_FRONTEND=noninteractive
        apt-get -qq -o DPkg::Lock::Timeout=300)
    # One unreachable source fails the update, though the others may have all that is needed.
    "${apt[@]}" update || true
    if ! "${apt[@]}" install -y --no-install-recommends "${missing[@]}" >/dev/null; then
        echo "The packages could not be installed. As root, run:" >&2
        echo "    apt-get install ${missing[*]}" >&2
        return 1
    fi
}

# quietly COMMAND...: shows the command's output only if it fails.
quietly() {
    local output
    output=$("$@" 2>&1) || {
        printf '%s\n' "$output" >&2
        return 1
    }
}

# configure FOLDER [MESON_OPTION...]: sets up a build folder. An old one looks for its libraries
# again, as some may have been installed since.
configure() {
    local folder=$1 again=()
    shift
    [[ ! -f $folder/build.ninja ]] || again=(--reconfigure)
    quietly meson setup "${again[@]}" "$@" "$folder" "$root"
}

# compile FOLDER [NINJA_ARGUMENT...]: a terminal gets ninja's one line of progress; a log, none.
compile() {
    echo "Building in ${1#"$PWD"/}"
    if [[ -t 1 ]]; then
        ninja -C "$@"
    else
        quietly ninja -C "$@"
    fi
}
