policy: shell.policy.yaml
tests:
  - {name: loop, profile: careful, tool: shell,
     args: {command: "for f in *.c; do wc -l \"$f\"; done"}, expect: allow, rules: [look]}
  - {name: read loop, profile: careful, tool: shell,
     args: {command: "ls | while read -r f; do [ -f \"$f\" ] && cat \"$f\"; done"}, expect: allow}
  - {name: counting, profile: careful, tool: shell,
     args: {command: "for ((i = 0; i < 3; i++)); do echo $((i * 2)); done"}, expect: allow}
  - {name: exit status, profile: careful, tool: shell,
     args: {command: "ls; if [ $? -eq 0 ]; then echo \"${HOME}\"; fi"}, expect: allow}
  - {name: here-document is text, profile: careful, tool: shell,
     args: {command: "cat <<'E'\n$(git push)\nE"}, expect: allow}
  - {name: comment is text, profile: careful, tool: shell,
     args: {command: "ls # git push"}, expect: allow}
  - {name: quoted words in a pattern, profile: careful, tool: shell,
     args: {command: "git commit -m 'work in progress'"}, expect: allow}
  - {name: star within a word, profile: careful, tool: shell,
     args: {command: "rm build/*.o"}, expect: allow}
  - {name: one word only, profile: careful, tool: shell,
     args: {command: "rm build/a src/b"}, expect: ask}
  - {name: variable could split, profile: careful, tool: shell,
     args: {command: "rm build/$x"}, expect: ask}
  - {name: glob cannot be push, profile: careful, tool: shell,
     args: {command: "git add *.c"}, expect: allow}
  - {name: variable could be push, profile: careful, tool: shell,
     args: {command: "git log $x"}, expect: ask, reason: "no-push"}
  - {name: words anywhere in order, profile: careful, tool: shell,
     args: {command: "git -C repo push origin"}, expect: deny, rules: [no-push], reason: "Open a pull request instead."}
  - {name: wrapper allowed as written, profile: careful, tool: shell,
     args: {command: "timeout 60 make"}, expect: allow}
  - {name: wrapper spoils an allow, profile: careful, tool: shell,
     args: {command: "env ls"}, expect: ask}
  - {name: script file, profile: careful, tool: shell, args: {command: "sh job.sh"}, expect: allow}
  - {name: loop sets PATH, profile: careful, tool: shell,
     args: {command: "for PATH in .; do ls; done"}, expect: ask}
  - {name: printf sets PATH, profile: careful, tool: shell,
     args: {command: "printf -v PATH .; ls"}, expect: ask}
  - {name: broken syntax, profile: careful, tool: shell, args: {command: "ls 'a"}, expect: ask}
  - {name: argument of a wrapped program, profile: open, tool: shell,
     args: {command: "timeout 5 echo git push"}, expect: allow}
  - {name: looking a program up, profile: open, tool: shell,
     args: {command: "command -v git push"}, expect: allow}
  - {name: xargs supplies words, profile: open, tool: shell,
     args: {command: "echo push | xargs git"}, expect: ask}
  - {name: sudo, profile: open, tool: shell,
     args: {command: "sudo -u root git push"}, expect: deny}
  - {name: allowed redirect, profile: careful, tool: shell,
     args: {command: "ls > out/list"}, expect: allow, rules: [look, output]}
  - {name: scratch redirect, profile: careful, tool: shell,
     args: {command: "ls > /tmp/list 2> /dev/stderr"}, expect: allow}
  - {name: redirect into a pipe, profile: careful, tool: shell,
     args: {command: "ls > >(wc -l)"}, expect: allow}
  - {name: scratch left again, profile: careful, tool: shell,
     args: {command: "ls > /tmp/../workspace/.github/a"}, expect: deny}
  - {name: redirect outside, profile: open, tool: shell,
     args: {command: "ls > /etc/a"}, expect: deny}
  - {name: redirect into a mount, profile: open, tool: shell,
     args: {command: "ls >> /data/a"}, expect: deny}
  - {name: redirect to a hidden file, profile: open, tool: shell,
     args: {command: "ls &> .env"}, expect: deny}
  - {name: redirect within sh -c, profile: open, tool: shell,
     args: {command: "sh -c 'ls > .github/a'"}, expect: deny}
  - {name: cwd moves a redirect, profile: open, tool: shell,
     args: {command: "ls > a", cwd: "/workspace/.github"}, expect: deny}
  - {name: cd moves a redirect, profile: careful, tool: shell,
     args: {command: "cd out && ls > a"}, expect: allow}
  - {name: cd may fail, profile: careful, tool: shell,
     args: {command: "cd out; ls > a"}, expect: ask}
  - {name: cd may work, profile: open, tool: shell,
     args: {command: "cd .github; ls > a"}, expect: deny, rules: [ci]}
  - {name: cd may be skipped, profile: open, tool: shell,
     args: {command: "ls || cd out && ls > .github/a"}, expect: deny}
  - {name: cd ends with its subshell, profile: open, tool: shell,
     args: {command: "(cd .github); ls > a"}, expect: allow}
  - {name: cd to an unknown folder, profile: open, tool: shell,
     args: {command: "cd \"$d\" && ls > a"}, expect: ask}
  - {name: cd in a later round, profile: open, tool: shell,
     args: {command: "for i in 1 2; do ls > a; cd .github; done"}, expect: ask}
  - {name: cd before a function runs, profile: open, tool: shell,
     args: {command: "f() { ls > a; }; cd .github; f"}, expect: ask}
  - {name: output opened again, profile: open, tool: shell,
     args: {command: "ls 1< .github/a > /dev/stdout"}, expect: ask}
  - {name: unknown target, profile: open, tool: shell, args: {command: "ls > \"$f\""}, expect: ask}
  - {name: the sandbox binds an unknown target, profile: confined, tool: shell,
     args: {command: "f=$(mktemp); ls > \"$f\""}, expect: allow}
  - {name: nothing binds a caller's unknown target, profile: confined-caller, tool: shell,
     args: {command: "f=$(mktemp); ls > \"$f\""}, expect: ask}
  - {name: cwd outside, profile: open, tool: shell, args: {command: "ls", cwd: ".."}, expect: deny}
  - {name: review follows the run, profile: reviewed, tool: shell,
     args: {command: "ls > a"}, expect: allow}
  - {name: review asks about a write, profile: reviewed, tool: write_file,
     args: {path: "a", content: ""}, expect: ask}
  - {name: mount is readable, profile: open, tool: read_file,
     args: {path: "/data/a.csv"}, expect: allow}
  - {name: mount is no prefix, profile: open, tool: read_file,
     args: {path: "/database"}, expect: deny}
  - {name: beneath a hidden path, profile: open, tool: list_files,
     args: {path: "./.env/a"}, expect: deny}
  - {name: caller adds fields, profile: hooked, tool: shell,
     args: {command: "git push", description: "Publish"}, expect: deny}
  - {name: caller uses real paths, profile: hooked, tool: write_file,
     args: {path: "/home/ana/site/.github/a"}, expect: deny}
  - {name: rule uses real paths, profile: hooked, tool: read_file,
     args: {path: "notes.txt"}, expect: deny, rules: [notes]}
  - {name: caller reads outside, profile: hooked, tool: read_file,
     args: {path: "../.ssh/config"}, expect: ask}
  - {name: absolute pattern, profile: hooked, tool: read_file,
     args: {path: "/usr/share/doc/git/README"}, expect: allow, rules: [manuals]}
