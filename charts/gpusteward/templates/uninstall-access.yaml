{{- /*
The pre-delete hook's permissions outside its own namespace. They are ordinary objects: as hooks they would block an
uninstall if the operand namespace is missing, and Argo CD 3.3 would never finish a deletion. The ServiceAccount that
they are bound to exists only while the hook runs.
*/ -}}
{{- $name := include "gpusteward.name" . -}}
{{ include "gpusteward.access" (dict
  "root" .
  "name" (print $name "-uninstall")
  "account" (print $name "-pre-delete")
  "component" "pre-delete"
  "rules" (list "events" "ownership" "uninstall")
) }}
