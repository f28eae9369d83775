// Argo CD's custom resources.
export const APPLICATIONS = { group: 'argoproj.io', version: 'v1alpha1', plural: 'applications' };
export const APPLICATION_SETS = { ...APPLICATIONS, plural: 'applicationsets' };
export const APP_PROJECTS = { ...APPLICATIONS, plural: 'appprojects' };
