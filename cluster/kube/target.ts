export interface Resource {
  /** Empty for the core group. */
  group: string;
  version: string;
  plural: string;
  /** What installs it, for a custom resource. */
  product?: string;
  /** The version to read and patch in where `version` is not served. */
  older?: string;
}

/** A collection, or with `name` one object. No `namespace` means a cluster-scoped resource, or all namespaces. */
export interface Target {
  resource: Resource;
  namespace?: string;
  name?: string;
  /** Such as `log`, `eviction` or `proxy/stats/summary`. */
  subresource?: string;
}
