{{- range $pool := .Values.pools }}
{{- $name := printf "%s-%s" $.Release.Name $pool.name | trunc 63 | trimSuffix "-" }}
{{- $runtime := $pool.runtime | default $.Values.runtime }}
{{- $labels := dict "app.kubernetes.io/name" "kfdsim" "app.kubernetes.io/instance" $.Release.Name "kfdsim.dev/pool" $pool.name }}
{{- if $pool.config }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ $name }}
  labels: {{ toJson $labels }}
data:
  machine.json: {{ toJson $pool.config | quote }}
{{- end }}
---
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: {{ $name }}
  labels: {{ toJson $labels }}
spec:
  selector:
    matchLabels: {{ toJson $labels }}
  template:
    metadata:
      labels: {{ toJson $labels }}
      annotations:
        kfdsim.dev/config-checksum: {{ toJson $pool.config | sha256sum | quote }}
    spec:
      nodeSelector: {{ $pool.nodeSelector | default (dict "kfdsim.dev/pool" $pool.name) | toJson }}
      tolerations: {{ $pool.tolerations | default list | toJson }}
      automountServiceAccountToken: false
      containers:
        - name: kfdsim
          image: {{ printf "%s:%s" $.Values.image.repository (toString ($.Values.image.tag | default $.Chart.AppVersion)) | quote }}
          imagePullPolicy: {{ $.Values.image.pullPolicy }}
          command:
            - kfdsim
            - node
            - {{ $pool.machine | default "/etc/kfdsim/machine.json" | quote }}
            {{- range $pool.options }}
            - {{ quote . }}
            {{- end }}
            - --name=$(NODE_NAME)
            - --host-root=/host
            - {{ printf "--state=%s" $.Values.stateDir | quote }}
            - {{ printf "--runtime=%s" $runtime | quote }}
          env:
            - name: NODE_NAME
              valueFrom:
                fieldRef: {fieldPath: spec.nodeName}
            # So that `kubectl exec POD -- kfdsim ctl ...` needs no --at.
            - name: KFDSIM_STATE
              value: {{ printf "/host%s/state" $.Values.stateDir | quote }}
          # The device nodes are made last.
          readinessProbe:
            exec:
              command: [sh, -c, "test -e /host/dev/kfd && kfdsim ctl ping"]
            periodSeconds: 5
            timeoutSeconds: 5
          securityContext:
            privileged: true
          resources: {{ toJson $.Values.resources }}
          volumeMounts:
            - {name: dev, mountPath: /host/dev}
            - name: state
              mountPath: {{ printf "/host%s" $.Values.stateDir | quote }}
              mountPropagation: Bidirectional
            - name: runtime
              mountPath: {{ printf "/host%s" (dir $runtime) | quote }}
              mountPropagation: Bidirectional
            {{- if $pool.config }}
            - {name: config, mountPath: /etc/kfdsim, readOnly: true}
            {{- end }}
      volumes:
        - name: dev
          hostPath: {path: /dev, type: Directory}
        - name: state
          hostPath: {path: {{ quote $.Values.stateDir }}, type: DirectoryOrCreate}
        - name: runtime
          hostPath: {path: {{ dir $runtime | quote }}, type: Directory}
        {{- if $pool.config }}
        - name: config
          configMap: {name: {{ $name }}}
        {{- end }}
{{- end }}
