// Names and messages come from files and clusters, and must not become links or icons.

/** For notifications and progress, which turn `[text](command:…)` into a link. */
export const plain = (text: string): string => text.replaceAll('](', ']\u200b(');

/** For quick picks and the status bar, which turn `$(name)` into an icon. */
export const noIcons = (text: string): string => text.replace(/\$\([\w-]+(~\w+)?\)/g, '\\$&');
