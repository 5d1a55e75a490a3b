/** The forms that Kubernetes allows for names, and for the keys and values of labels. */
const NAME = /^[a-z0-9]([-\w.]{0,61}[a-z0-9])?$/i;
const SUBDOMAIN = /^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$/;

export const isSubdomain = (name: string): boolean => name.length <= 253 && SUBDOMAIN.test(name);

export const isLabelValue = (value: string): boolean => !value || NAME.test(value);

export function isQualifiedName(key: string): boolean {
  const slash = key.indexOf('/');
  return (slash < 0 || isSubdomain(key.slice(0, slash))) && NAME.test(key.slice(slash + 1));
}
