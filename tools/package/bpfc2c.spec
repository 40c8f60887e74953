# make-rpm packs a finished tree, so rpmbuild must neither strip nor compress anything in it.
%global __os_install_post %{nil}
%global _build_id_links none

Name: bpfc2c
Version: %{bpfc2c_version}
Release: 1
Summary: Find the cachelines that CPUs fight over
License: BSD-2-Clause, and those of the libraries in the static binary
AutoReqProv: no

%description
bpfc2c names the fields and source lines behind false and true sharing, and
says what to change. It counts in the kernel with BPF, writes no trace, and
works in virtual machines that have no performance counters.

%install
cp -a "%{stage}/usr" "%{buildroot}"

%files
/usr/bin/bpfc2c
/usr/lib/systemd/system/bpfc2c.service
/usr/share/bash-completion/completions/bpfc2c
/usr/share/bpfc2c
%doc /usr/share/doc/bpfc2c
%doc /usr/share/man/man1/bpfc2c.1.gz

# These never enable or start the agent: they only restart one that is running, and stop it on
# removal. $1 is the number of versions that will be left installed.
%post
if [ -d /run/systemd/system ]; then
	systemctl daemon-reload || true
	systemctl try-restart bpfc2c.service || true
fi

%preun
if [ "$1" = 0 ]; then
	[ ! -d /run/systemd/system ] || systemctl stop bpfc2c.service || true
	rm -f /etc/systemd/system/multi-user.target.wants/bpfc2c.service
fi

%postun
if [ "$1" = 0 ] && [ -d /run/systemd/system ]; then
	systemctl daemon-reload || true
fi
