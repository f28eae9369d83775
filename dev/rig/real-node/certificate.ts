// The kubelet runs any command as root for its clients, so it takes only the API server's certificate.
import { execFileSync } from 'node:child_process';

export const kubeletClientCertificate = (rigDir: string): string => `${rigDir}/kubelet-client.crt`;

/** Makes a self-signed certificate, and returns the API server's flags that present it. */
export function createKubeletClient(rigDir: string): string[] {
  const [certificate, key] = [kubeletClientCertificate(rigDir), `${rigDir}/kubelet-client.key`];
  const request = ['req', '-x509', '-newkey', 'rsa:2048', '-nodes', '-days', '365', '-subj', '/CN=kube-apiserver'];
  execFileSync('openssl', [...request, '-out', certificate, '-keyout', key], { stdio: 'pipe' });
  return [`--kubelet-client-certificate=${certificate}`, `--kubelet-client-key=${key}`];
}
