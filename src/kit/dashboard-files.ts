/** A feature's part of the dashboard. The files are served to anyone, with no credentials. */
export interface DashboardFiles {
  /** A JavaScript module for the browser, which calls `registerProfile` of `statehouse/kit/dashboard`. */
  readonly script: URL;
  readonly styles?: URL;
}
