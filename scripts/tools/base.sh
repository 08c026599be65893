system_program git git
system_program cc build-essential
system_program bwrap bubblewrap
system_program shellcheck shellcheck
