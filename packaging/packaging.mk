# Installing, and the Debian package. See docs/operating/install.md.

PREFIX ?= /usr/local
DEB_FOLDER ?= $(BUILD)
DEB_MAINTAINER ?= Local build <root@localhost>

PROMTOOL := build/tools/promtool
TARGET = $(DESTDIR)$(PREFIX)
INSTALLED := bin/assent lib/systemd/system/assent.service lib/sysusers.d/assent.conf \
	share/assent/apparmor-profile share/bash-completion/completions/assent share/man/man1/assent.1 \
	share/man/man5/assent.yaml.5 share/man/man5/assent-policy.5
# The docs and the files that they link to. They keep their paths, so that the links work.
DOCS := README.md CHANGELOG.md $(wildcard docs/*.json docs/*/*.md docs/images/*) \
	examples/long-text/ask.py packaging/slack-app-manifest.yaml

.PHONY: install uninstall deb lint-packaging

# Writes nothing into the checkout once the program is built, so it can run under sudo.
install: $(BUILD)/assent
	@install -d $(foreach path,$(sort $(dir $(INSTALLED))),"$(TARGET)/$(path)")
	@install -m 755 $< "$(TARGET)/bin/assent"
	@sed 's|@PREFIX@|$(PREFIX)|g' packaging/assent.service > "$(TARGET)/lib/systemd/system/assent.service"
	@sed 's|@PREFIX@|$(PREFIX)|g' packaging/apparmor-profile > "$(TARGET)/share/assent/apparmor-profile"
	@cp packaging/sysusers.conf "$(TARGET)/lib/sysusers.d/assent.conf"
	@cp packaging/man/*.5 "$(TARGET)/share/man/man5"
	@$(PYTHON) packaging/from_help.py manual $< > "$(TARGET)/share/man/man1/assent.1"
	@$(PYTHON) packaging/from_help.py completion $< > "$(TARGET)/share/bash-completion/completions/assent"
	@cd "$(TARGET)" && chmod 644 $(filter-out bin/assent,$(INSTALLED))
	@rm -rf "$(TARGET)/share/doc/assent"
	@for path in $(DOCS); do install -D -m 644 $$path "$(TARGET)/share/doc/assent/$$path" || exit; done
	@echo "Installed in $(TARGET). To run it as a service, see docs/operating/install.md."

uninstall:
	cd "$(TARGET)" && rm -f $(INSTALLED) && rm -rf share/assent share/doc/assent

deb:
	@scripts/install-packages build deb
	@$(MAKE) --no-print-directory -j$(JOBS) all
	@MAKE="$(MAKE)" packaging/debian/build "$(DEB_FOLDER)" "$(DEB_MAINTAINER)"

test-setup e2e: $(PROMTOOL)
$(PROMTOOL):
	@scripts/unpack-promtool $@

lint: lint-packaging
lint-packaging:
	@scripts/install-packages lint
	$(PYTHON) -m mypy --strict --cache-dir=$(BUILD)/mypy packaging/from_help.py
	shellcheck --shell=bash packaging/completion.bash
	shellcheck $$(grep -l '^#!/bin/sh' packaging/debian/*)
