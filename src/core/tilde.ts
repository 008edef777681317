/** Only a leading `~` that stands alone: `~name` is an ordinary file name. */
export const expandTilde = (path: string, userHome: string): string => path.replace(/^~(?=\/|$)/, () => userHome);
