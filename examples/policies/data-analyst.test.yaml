policy: data-analyst.yaml
tests:
  - {name: runs Python, agent: analyst, tool: execute_python,
     args: {code: "import pandas"}, expect: allow}
  - {name: reads the data, agent: analyst, tool: read_file,
     args: {path: "/data/sales.csv"}, expect: allow}
  - {name: cannot change the data, agent: analyst, tool: write_file,
     args: {path: "/data/sales.csv", content: ""}, expect: deny}
  - {name: saves a draft, agent: analyst, tool: write_file,
     args: {path: "drafts/q3.md", content: ""}, expect: allow, rules: [drafts]}
  - {name: a report is reviewed, agent: analyst, tool: write_file,
     args: {path: "reports/q3.md", content: ""}, expect: ask, rules: [reports]}
  - {name: cannot send data out, agent: analyst, tool: http_request,
     args: {url: "https://example.com/"}, expect: deny}
