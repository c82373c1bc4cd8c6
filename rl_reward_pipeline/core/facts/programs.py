"""What well-known programs do. Any other may change anything."""

from rl_reward_pipeline.core.facts.effects import WriteMode, word_set

SEARCHERS = word_set("grep egrep fgrep zgrep rg ag ack")
PRINTERS = SEARCHERS | word_set(
    """cat zcat tac head tail less more nl sed awk gawk jq yq cut sort uniq strings diff echo printf
    journalctl dmesg tr column"""
)
"""They print text that is not theirs, so an error in it need not be their own."""

FILE_READERS = (PRINTERS - {"echo", "printf", "tr"}) | word_set(
    """ls tree stat file wc du cmp comm paste join od xxd hexdump md5sum sha1sum sha256sum cksum
    readlink realpath base64 rev fold objdump readelf nm ldd"""
)
TAKE_A_PATTERN = SEARCHERS | word_set("sed awk gawk jq yq perl")
HARMLESS = (FILE_READERS | PRINTERS) | word_set(
    """cd pwd pushd popd true false : exit return test [ sleep wait clear which type whereis whoami
    id groups uname hostname date cal uptime df free ps pgrep top lsof ss netstat ping dig nslookup
    host env printenv set shopt read seq expr bc basename dirname find locate man help history nproc
    lscpu yes break continue pytest mypy flake8 pylint shellcheck jest tox
    open goto scroll_up scroll_down search_dir search_file find_file"""
)
SHELLS = word_set("bash sh zsh dash ksh eval")
SQL_CLIENTS = word_set("psql mysql mariadb sqlite3 duckdb")
HTTP_CLIENTS = word_set("curl wget http https")

WRAPPERS = {
    "sudo": word_set("-u -g"),
    "xargs": word_set("-I -n -P -d -L -a"),
    "timeout": word_set("-s -k"),
    "nice": word_set("-n"),
    **dict.fromkeys(word_set("env nohup time command exec stdbuf setsid"), word_set("-u")),
}
"""They run the command that follows. With each, its options that take a value."""

FILE_WRITERS: dict[str, WriteMode] = {
    **dict.fromkeys(word_set("rm rmdir unlink shred"), "delete"),
    **dict.fromkeys(word_set("mkdir touch truncate chmod chown chgrp gzip gunzip"), "other"),
}
COPIERS = word_set("cp mv ln install rsync scp")
CHANGERS = word_set(
    """patch apply_patch dd kill pkill killall useradd userdel usermod umount mail sendmail
    reboot shutdown edit create insert"""
)

WITH_SUBCOMMANDS = word_set(
    """git pip pip3 uv conda apt apt-get yum dnf apk brew npm yarn pnpm cargo go gem make docker
    kubectl helm terraform systemctl service gh aws gcloud az ruff redis-cli"""
)
DEPLOYERS = word_set("make docker kubectl helm terraform aws gcloud az")  # may stop half way
LOOKING = word_set(
    """status log logs diff show list ls get describe inspect info search grep blame ps freeze view
    rev-parse ls-files cat-file reflog plan test check vet version images is-active"""
)
CHANGING = word_set(
    """install uninstall remove purge upgrade rm mv apply commit push pull reset checkout switch
    restore revert merge rebase cherry-pick stash clean clone init create delete destroy publish
    deploy start stop restart scale set"""
)
